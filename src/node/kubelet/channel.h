#pragma once

#include <chrono>
#include <memory>
#include <string>

#include <grpcpp/client_context.h>
#include <grpcpp/create_channel.h>

namespace kerf {

// Helpers for gRPC over the Unix sockets of the kubelet and its plugins.

inline std::string unix_address(const std::string& socket) { return "unix:" + socket; }

inline std::shared_ptr<grpc::Channel> channel_to(const std::string& socket) {
  grpc::ChannelArguments arguments;
  // The default authority is the socket's path, which the kubelet's gRPC refuses.
  arguments.SetString(GRPC_ARG_DEFAULT_AUTHORITY, "localhost");
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // A shared connection would remember that the kubelet was down, and wait before trying again.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetMaxReceiveMessageSize(16 << 20);
  return grpc::CreateCustomChannel(unix_address(socket), grpc::InsecureChannelCredentials(),
                                   arguments);
}

inline void limit_time(grpc::ClientContext& call, int seconds) {
  call.set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(seconds));
}

}  // namespace kerf
