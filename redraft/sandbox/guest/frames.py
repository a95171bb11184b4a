"""The frames that the host and a supervisor exchange: a kind, a length and a body."""

import struct

HEADER = struct.Struct(">cI")

# From the host.
JOB = b"J"  # as JSON, followed by its files' bytes. A step says how it differs from the one before.
CANCEL = b"C"
# From the host, to a session: a job whose one step is a kernel that keeps running.
RUN_CELL = b"X"
GET_FILE = b"G"
LIST_CHANGES = b"L"  # in a folder, since the first such frame
END_KERNEL = b"K"
END_SESSION = b"Q"

# From the supervisor.
HELLO = b"H"
REPORT = b"R"
STDOUT = b"O"
STDERR = b"E"
BUSY = b"B"
STEP_ENDED = b"S"
JOB_ENDED = b"D"  # says whether the sandbox is as new
FAULT = b"F"

# No frame: how a warden's last words begin, when it has stopped a program that it cannot serve.
UNSUPPORTED = "unsupported: "
