// fail_calls ERRNO CALL,CALL... COMMAND...: runs a command in which these system calls fail.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/check.h"

static unsigned NumberOf(const char* call) {
  if (strcmp(call, "io_uring_setup") == 0) return SYS_io_uring_setup;
  if (strcmp(call, "io_uring_enter") == 0) return SYS_io_uring_enter;
  if (strcmp(call, "fdatasync") == 0) return SYS_fdatasync;
  if (strcmp(call, "pwrite") == 0) return SYS_pwrite64;
  FAIL("%s is not a call that I know", call);
}

int main(int argc, char** argv) {
  CHECK(argc > 3);
  CHECK_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
  for (const char* call = strtok(argv[2], ","); call != NULL; call = strtok(NULL, ",")) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, NumberOf(call), 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | atoi(argv[1])),
    };
    const struct sock_fprog filter = {sizeof rules / sizeof rules[0], rules};
    CHECK_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), 0);
  }
  execvp(argv[3], argv + 3);
  FAIL("cannot run %s", argv[3]);
}
