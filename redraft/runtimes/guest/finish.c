/* Linked with --wrap=main. Writes the mark if `main` returns, which an early exit never does. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int __real_main(int count, char **arguments, char **environment);

int __wrap_main(int count, char **arguments, char **environment) {
    const char *mark = getenv("REDRAFT_MARK");
    size_t length = 0;
    int status;
    /* No call by a name that a program may well define for itself, such as strlen. */
    while (mark[length]) length++;
    status = __real_main(count, arguments, environment);
    return syscall(SYS_write, 3, mark, length) < 0 ? 1 : status;
}
