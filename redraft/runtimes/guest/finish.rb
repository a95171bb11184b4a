# Loaded first, so this runs last: after a test library, which runs its tests at exit.
at_exit do
  places = $!.is_a?(SystemExit) ? $!.backtrace_locations.to_a : []
  lines = places.select { |place| place.path == "<file>" }.map(&:lineno)
  finished = lines.empty? ? $redraft_loaded : lines.min >= <first_test_line>
  IO.for_fd(3).syswrite("<mark>") if finished
end
