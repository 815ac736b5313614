// Messages over a SOCK_SEQPACKET socket, one in each packet.
#pragma once

#include <absl/status/status.h>
#include <absl/time/time.h>
#include <google/protobuf/message.h>

namespace samerig::devices {

// The probe's end of the socket. Not stdout, where drivers print banners.
inline constexpr int kProbeSocket = 3;

absl::Status Send(int socket, const google::protobuf::Message& message);

// DeadlineExceeded: nothing came in time. Unavailable: the other end is gone.
absl::Status Receive(int socket, absl::Duration timeout,
                     google::protobuf::Message& message);

}  // namespace samerig::devices
