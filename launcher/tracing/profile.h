// Adds up the ranks' totals for --profile.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "proto/v1/trace.pb.h"

namespace mpid::launcher {

class Profile {
 public:
  // As for Timeline::Add.
  void Add(const v1::TraceBatch& batch, const std::string& owner,
           const std::vector<std::string>& functions);
  // A line on the whole job, and a table with the costliest call first.
  std::string Text() const;

 private:
  struct Totals {
    uint64_t calls = 0;
    uint64_t nanoseconds = 0;
    uint64_t bytes = 0;
    uint64_t most_nanoseconds = 0;
    std::string slowest;  // The rank that took those.
  };

  std::map<std::string, Totals> of_function_;
  uint64_t ranks_ = 0;
  uint64_t nanoseconds_ = 0;
  uint64_t nanoseconds_in_mpi_ = 0;
};

}  // namespace mpid::launcher
