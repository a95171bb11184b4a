# Loaded first, so this runs last: after ExUnit, which runs its tests at exit.
System.at_exit(fn _status ->
  if :persistent_term.get(:redraft_loaded, false), do: File.write!("/dev/fd/3", "<mark>", [:raw])
end)
