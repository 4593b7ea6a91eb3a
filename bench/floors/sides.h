// The two sides of a case, each a process that is bound to a core.
#pragma once

#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <functional>
#include <vector>

#include "bench/floors/ring.h"

namespace floors {

using Clock = std::chrono::steady_clock;

inline double MicrosecondsSince(Clock::time_point start) {
  return std::chrono::duration<double, std::micro>(Clock::now() - start).count();
}

template <typename T>
Bytes BytesOf(T& value) {
  return {reinterpret_cast<char*>(&value), sizeof value};
}

// Runs `function` in a process on the first or second CPU, which ends when this one does.
inline pid_t Start(int core, const std::function<void()>& function) {
  const pid_t child = fork();
  Require(child >= 0, "fork");
  if (child != 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  cpu_set_t cpus;
  sched_getaffinity(0, sizeof cpus, &cpus);
  for (int cpu = 0, seen = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &cpus) && seen++ != core) CPU_CLR(cpu, &cpus);
  }
  Require(sched_setaffinity(0, sizeof cpus, &cpus) == 0, "binding to two CPUs");
  function();
  std::_Exit(0);
}

inline void Stop(pid_t child) {
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
}

// The median microseconds of `step` on side 0. It is given the side, and the other side's process.
template <typename Step>
double Time(Step step) {
  Ring& pids = Ring::New(sizeof(pid_t), 1, true);
  Ring& results = Ring::New(sizeof(double), 1, true);
  const pid_t second = Start(1, [&] {
    pid_t first = 0;
    pids.Read(BytesOf(first));
    for (;;) step(1, first);
  });
  const pid_t first = Start(0, [&] {
    pid_t self = getpid();
    pids.Write(BytesOf(self));
    std::vector<double> batches;
    for (int steps = 1; batches.size() < 21;) {
      const Clock::time_point start = Clock::now();
      for (int i = 0; i < steps; ++i) step(0, second);
      const double spent = MicrosecondsSince(start);
      spent < 2000 ? void(steps *= 2) : batches.push_back(spent / steps);
    }
    std::ranges::sort(batches);
    results.Write(BytesOf(batches[batches.size() / 2]));
    kill(second, SIGKILL);  // Before it finds this process gone.
  });
  int status = 0;
  waitpid(first, &status, 0);
  Stop(second);
  if (status != 0) std::_Exit(1);
  double microseconds = 0;
  results.Read(BytesOf(microseconds));
  return microseconds;
}

}  // namespace floors
