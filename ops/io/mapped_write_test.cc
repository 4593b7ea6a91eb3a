#include "ops/io/mapped_write.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "shm/unique_fd.h"

namespace mpid::ops::io {
namespace {

using Bytes = std::vector<std::byte>;

shm::UniqueFd NewFile() { return shm::UniqueFd(memfd_create("file", MFD_ALLOW_SEALING)); }

Bytes ContentsOf(const shm::UniqueFd& file) {
  Bytes bytes(lseek(file.get(), 0, SEEK_END));
  EXPECT_EQ(pread(file.get(), bytes.data(), bytes.size(), 0), bytes.size());
  return bytes;
}

// A write of `count` runs of `bytes`, a stride apart, from an image of the whole file.
Transfer Strided(int fd, Bytes& image, uint64_t first, uint64_t count, uint64_t bytes,
                 uint64_t stride) {
  Transfer transfer{.fd = fd, .write = true, .image = image.data()};
  for (uint64_t i = 0; i < count; ++i) transfer.runs.push_back({first + i * stride, bytes});
  return transfer;
}

TEST(MappedWriteTest, OnlyManyCloseRunsOfAWriteAreWorthIt) {
  Bytes image;
  Transfer close = Strided(-1, image, 0, 1000, 64, 128);
  EXPECT_TRUE(IsWorthMapping(close));
  EXPECT_FALSE(IsWorthMapping(Strided(-1, image, 0, 10, 64, 128)));
  EXPECT_FALSE(IsWorthMapping(Strided(-1, image, 0, 1000, 64, 1 << 20)));
  close.write = false;
  EXPECT_FALSE(IsWorthMapping(close));
}

TEST(MappedWriteTest, RandomRunsReachAFileOfAnyLengthAndLeaveItsHoles) {
  std::mt19937 random(7);
  for (int round = 0; round < 50; ++round) {
    const shm::UniqueFd file = NewFile();
    Bytes model(random() % 100'000, std::byte{1});
    ASSERT_EQ(write(file.get(), model.data(), model.size()), model.size());
    Bytes image(250'000);
    for (std::byte& byte : image) byte = static_cast<std::byte>(2 + random() % 250);
    const shm::UniqueFd write_only(
        open(("/proc/self/fd/" + std::to_string(file.get())).c_str(), O_WRONLY));
    Transfer transfer{.fd = write_only.get(), .write = true, .image = image.data()};
    for (uint64_t at = random() % 10'000, left = 1 + random() % 3000; left > 0; --left) {
      const auto& run = transfer.runs.emplace_back(io::Run{at, 1 + random() % 40});
      model.resize(std::max(model.size(), at + run.bytes));
      std::copy_n(&image[at], run.bytes, &model[at]);
      at += run.bytes + 1 + random() % 40;
    }

    ASSERT_TRUE(TryMappedWrite(transfer));

    ASSERT_EQ(ContentsOf(file), model) << round;
  }
}

TEST(MappedWriteTest, PlainWritesToTheHolesMeanwhileSurvive) {
  constexpr uint64_t kCount = 20'000;
  const shm::UniqueFd file = NewFile();
  Bytes image(kCount * 16, std::byte{7});
  const Transfer mapped = Strided(file.get(), image, 0, kCount, 8, 16);
  std::atomic<bool> holes_are_written = false;
  std::thread other([&] {
    Strided(file.get(), image, 8, kCount, 8, 16).Perform();
    holes_are_written = true;
  });

  do {
    EXPECT_TRUE(TryMappedWrite(mapped));
  } while (!holes_are_written);

  other.join();
  EXPECT_EQ(ContentsOf(file), image);
}

TEST(MappedWriteTest, WhatCannotBeMappedIsLeftToPlainWrites) {
  Bytes image(16'000);
  const shm::UniqueFd device(open("/dev/zero", O_RDWR));
  EXPECT_FALSE(TryMappedWrite(Strided(device.get(), image, 0, 1000, 8, 16)));

  const shm::UniqueFd full = NewFile();
  ASSERT_EQ(fcntl(full.get(), F_ADD_SEALS, F_SEAL_GROW), 0);
  EXPECT_FALSE(TryMappedWrite(Strided(full.get(), image, 0, 1000, 8, 16)));
}

}  // namespace
}  // namespace mpid::ops::io
