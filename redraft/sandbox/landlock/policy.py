"""What becomes of the system calls that Landlock does not govern."""

import errno
import os
import signal
from socket import AF_INET, AF_INET6, AF_UNIX, IPPROTO_TCP, SOCK_SEQPACKET, SOCK_STREAM

from redraft.sandbox.guest.answers import CREATIONS, TARGETS
from redraft.sandbox.landlock.seccomp import ALLOW, NOTIFY, Argument, Rule, fail, has_flag

CLONE_THREAD = 0x10000
CLONE_NEWUSER = 0x10000000  # any other namespace needs a capability, which only this could give
MSG_FASTOPEN = 0x20000000
O_TMPFILE = 0x400000  # without O_DIRECTORY, which `os.O_TMPFILE` includes
F_SETOWN, F_SETOWN_EX, F_SETLEASE = 8, 15, 1024
PRIO_PROCESS = 0
TERMINAL_REQUEST = Argument(1, 0x5400, mask=0xFFFFFF00)  # with FIONBIO, FIONREAD and FIOCLEX
SOCKET_TYPE = 0xF  # the other bits are flags


def rules() -> list[Rule]:
    """Returns the filter's rules. The warden answers each call that is marked NOTIFY."""
    return [*_files(), *_sockets(), *_processes(), *_kernel()]


def _files() -> list[Rule]:
    creating = [
        Rule(call, NOTIFY, (has_flag(position, flag),))
        for call, position in (("open", 1), ("openat", 2))
        for flag in (os.O_CREAT, O_TMPFILE)
    ]
    return [
        Rule("openat", ALLOW, (has_flag(2, os.O_ASYNC),)),  # the supervisor's, which need no watch
        *creating,
        Rule("open openat", ALLOW),
        Rule(" ".join(CREATIONS), NOTIFY),
        Rule("chmod fchmod fchmodat utimensat", NOTIFY),
        # These succeed and do nothing: as root, `tar` and `cp -p` insist on them.
        Rule("chown fchown lchown fchownat", fail(0)),
        Rule("setxattr lsetxattr fsetxattr", fail(errno.EOPNOTSUPP)),
        Rule("removexattr lremovexattr fremovexattr", fail(errno.EOPNOTSUPP)),
        Rule("fallocate", fail(errno.EOPNOTSUPP)),  # it can pass the limit on a file's size
        Rule("openat2 utime utimes futimesat", fail(errno.ENOSYS)),
        Rule("ioctl", ALLOW, (TERMINAL_REQUEST,)),
        Rule("ioctl", fail(errno.ENOTTY)),
    ]


def _sockets() -> list[Rule]:
    """Libraries make stream sockets as they load. One that cannot connect or listen is harmless."""
    stream, packets = (Argument(1, kind, SOCKET_TYPE) for kind in (SOCK_STREAM, SOCK_SEQPACKET))
    unix, *internet = (Argument(0, family) for family in (AF_UNIX, AF_INET, AF_INET6))
    return [
        *(Rule("socket socketpair", ALLOW, (unix, kind)) for kind in (stream, packets)),
        *(
            Rule("socket", ALLOW, (family, stream, Argument(2, protocol)))
            for family in internet
            for protocol in (0, IPPROTO_TCP)
        ),
        # A datagram socket could send to any address, even if it is one of a pair.
        *(Rule("socket socketpair", NOTIFY, (family,)) for family in (unix, *internet)),
        Rule("socket socketpair", fail(errno.EAFNOSUPPORT)),
        Rule("bind listen", NOTIFY),
        Rule("connect", fail(errno.ECONNREFUSED)),
        Rule("sendto sendmmsg", fail(errno.ECONNREFUSED), (has_flag(3, MSG_FASTOPEN),)),
        Rule("sendmsg", fail(errno.ECONNREFUSED), (has_flag(2, MSG_FASTOPEN),)),
    ]


def _processes() -> list[Rule]:
    return [
        Rule("clone", fail(errno.EPERM), (has_flag(0, CLONE_NEWUSER),)),
        Rule("clone", ALLOW, (has_flag(0, CLONE_THREAD),)),
        Rule("clone fork vfork", NOTIFY),
        Rule("clone3", fail(errno.ENOSYS)),  # a filter cannot read its flags
        Rule("rt_sigaction", ALLOW, (Argument(1, 0),)),  # it only asks
        Rule("rt_sigaction", NOTIFY, (Argument(0, signal.SIGCHLD),)),
        Rule("setpriority", ALLOW, (Argument(0, PRIO_PROCESS), Argument(1, 0))),
        Rule("setpriority", NOTIFY, (Argument(0, PRIO_PROCESS),)),
        Rule("setpriority ioprio_set", fail(errno.EPERM)),
        Rule(" ".join(TARGETS), ALLOW, (Argument(0, 0),)),  # the caller, or its own group
        Rule(" ".join(TARGETS), NOTIFY),
        *(
            Rule("fcntl", fail(errno.EPERM), (Argument(1, command),))
            for command in (F_SETOWN, F_SETOWN_EX, F_SETLEASE)
        ),
        Rule("ptrace process_vm_readv process_vm_writev pidfd_getfd", fail(errno.EPERM)),
    ]


def _kernel() -> list[Rule]:
    return [
        Rule("shmget shmat shmctl semget semop semtimedop semctl", NOTIFY),
        Rule("msgget msgsnd msgrcv msgctl mq_open mq_unlink", NOTIFY),
        Rule("inotify_init inotify_init1", NOTIFY),
        Rule("add_key keyctl request_key bpf perf_event_open userfaultfd", fail(errno.EPERM)),
        Rule("unshare setns mount umount2 pivot_root", fail(errno.EPERM)),
        Rule("io_uring_setup open_by_handle_at fanotify_init syslog", fail(errno.EPERM)),
    ]
