# Loaded first, so this runs last: after a test library, which runs its tests at exit.
at_exit do
  places = $!.is_a?(SystemExit) ? $!.backtrace_locations.to_a : []
  lines = places.select { |place| place.path == "<file>" }.map(&:lineno)
  finished = lines.empty? ? $redraft_loaded : lines.min >= <first_test_line>
  IO.for_fd(3).syswrite("<mark>") if finished && !$redraft_skipped
end

# A test that the answer has skipped did not run to its end.
TracePoint.trace(:raise) do |point|
  next unless %w[Test::Unit::OmittedError Minitest::Skip].include?(point.raised_exception.class.name)
  place = caller_locations.find { |one| one.path == "<file>" }
  $redraft_skipped = true if place && place.lineno < <first_test_line>
end
