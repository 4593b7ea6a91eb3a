// Unix sockets. A name that starts with a slash is a path. Any other is in the abstract namespace,
// which leaves no file behind; anybody may bind or connect to such a name, so both ends must look
// at who their peer is.
//
// Descriptors are close-on-exec. A failure gives an empty result, and errno says why.
#pragma once

#include <sys/socket.h>

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "shm/unique_fd.h"

namespace mpid::os {

using shm::UniqueFd;

// `type` is as for socket(2). A listener never blocks; what it accepts does.
UniqueFd Listen(std::string_view name, int type = SOCK_STREAM);
UniqueFd Accept(int listener);
UniqueFd Connect(std::string_view name, int type = SOCK_STREAM);

struct FdPair {
  UniqueFd first;
  UniqueFd second;
};
std::optional<FdPair> SocketPair(int type = SOCK_STREAM);
// The end to read from, then the end to write to.
std::optional<FdPair> Pipe();

// The process that connected, listened or made the pair. Matches no user if it is unknown.
ucred PeerOf(int socket);
bool PeerIsThisUser(int socket);

// One packet on a SOCK_SEQPACKET socket, with descriptors.
bool SendPacket(int socket, std::span<const std::byte> packet,
                std::span<const int> descriptors = {});
// Waits for one, and returns its size: 0 if the peer has closed, -1 on failure. `flags` are
// as for recv(2). With EMFILE, the packet has arrived but not its descriptors.
ssize_t ReceivePacket(int socket, std::span<std::byte> packet, std::vector<UniqueFd>& descriptors,
                      int flags = 0);

}  // namespace mpid::os
