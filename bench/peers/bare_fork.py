"""Runs a program on each input in a bare fork, with no sandbox. Prints the seconds in all."""

import os
import sys
import time

program, cases = compile(sys.argv[1], "program", "exec"), int(sys.argv[2])
started = time.perf_counter()
for number in range(cases):
    their_input, given = os.pipe()
    printed, their_output = os.pipe()
    os.write(given, b"%d\n" % number)
    os.close(given)
    child = os.fork()
    if not child:
        os.dup2(their_input, 0)
        os.dup2(their_output, 1)
        exec(program, {"__name__": "__main__"})
        sys.stdout.flush()
        os._exit(0)
    os.close(their_input)
    os.close(their_output)
    os.waitpid(child, 0)
    assert os.read(printed, 100) == b"%d\n" % number
    os.close(printed)
print(time.perf_counter() - started)
