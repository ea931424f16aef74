#include "node/dra/dra_server.h"

#include <functional>
#include <mutex>

#include <dra_plugin.grpc.pb.h>
#include <grpcpp/server_builder.h>
#include <plugin_registration.grpc.pb.h>

#include "k8s/fields/dra_names.h"
#include "node/kubelet/channel.h"
#include "node/kubelet/file_identity.h"

namespace kerf {
namespace {

namespace dra = k8s::io::kubelet::pkg::apis::dra::v1;
namespace registry = pluginregistration;

class RegistrationService final : public registry::Registration::Service {
 public:
  explicit RegistrationService(std::function<void(Result<>)> on_status)
      : on_status_(std::move(on_status)) {}

  grpc::Status GetInfo(grpc::ServerContext* /*call*/, const registry::Nothing* /*request*/,
                       registry::Introduction* reply) override {
    reply->set_type("DRAPlugin");
    reply->set_name(std::string(names::kDraDriver));
    reply->add_services("v1.DRAPlugin");
    return {};
  }

  grpc::Status NotifyRegistrationStatus(grpc::ServerContext* /*call*/,
                                        const registry::Verdict* request,
                                        registry::Nothing* /*reply*/) override {
    on_status_(request->is_registered()
                   ? Result<>()
                   : failed("the kubelet refuses the driver: {}", request->error()));
    return {};
  }

 private:
  std::function<void(Result<>)> on_status_;
};

// Each claim gets its own result, so a claim that fails does not hold up the others.
class ClaimService final : public dra::DRAPlugin::Service {
 public:
  explicit ClaimService(const DraPlugin& plugin) : plugin_(&plugin) {}

  grpc::Status NodePrepareResources(grpc::ServerContext* call, const dra::Claims* request,
                                    dra::Preparations* reply) override {
    for (const auto& claim : request->claims()) {
      if (call->IsCancelled()) return grpc::Status::CANCELLED;
      auto& outcome = (*reply->mutable_by_uid())[claim.uid()];
      const auto devices = plugin_->prepare({claim.name_space(), claim.name(), claim.uid()});
      if (!devices) {
        outcome.set_error(devices.error().message);
        continue;
      }
      for (const PreparedDevice& device : *devices) {
        auto& entry = *outcome.add_devices();
        entry.add_requests(device.request);
        entry.set_pool(device.pool);
        entry.set_name(device.name);
        entry.add_cdi_devices(device.cdi_device);
      }
    }
    return {};
  }

  grpc::Status NodeUnprepareResources(grpc::ServerContext* /*call*/, const dra::Claims* request,
                                      dra::Releases* reply) override {
    for (const auto& claim : request->claims()) {
      auto& outcome = (*reply->mutable_by_uid())[claim.uid()];
      const Result<> done = plugin_->unprepare({claim.name_space(), claim.name(), claim.uid()});
      if (!done) outcome.set_error(done.error().message);
    }
    return {};
  }

 private:
  const DraPlugin* plugin_;
};

}  // namespace

struct DraServer::Parts {
  std::string socket;
  FileIdentity identity;
  std::mutex mutex;  // Guards `registration_status`.
  std::optional<Result<>> registration_status;
  std::unique_ptr<grpc::Service> registration;
  std::unique_ptr<grpc::Service> claims;
  std::unique_ptr<grpc::Server> server;
};

DraServer::DraServer() : parts_(std::make_unique<Parts>()) {}

Result<std::unique_ptr<DraServer>> DraServer::start(const std::string& folder,
                                                    const DraPlugin& plugin) {
  std::unique_ptr<DraServer> server(new DraServer());
  Parts& parts = *server->parts_;
  parts.socket = fmt::format("{}/{}.sock", folder, names::kDraDriver);
  parts.registration =
      std::make_unique<RegistrationService>([&parts](Result<> registration_status) {
        const std::scoped_lock lock(parts.mutex);
        parts.registration_status = std::move(registration_status);
      });
  parts.claims = std::make_unique<ClaimService>(plugin);
  grpc::ServerBuilder builder;
  builder.AddListeningPort(unix_address(parts.socket), grpc::InsecureServerCredentials());
  builder.RegisterService(parts.registration.get()).RegisterService(parts.claims.get());
  parts.server = builder.BuildAndStart();
  if (!parts.server) return failed("cannot listen on {}", parts.socket);
  parts.identity = identity_of(parts.socket);
  return server;
}

DraServer::~DraServer() {
  // gRPC removes the socket, which tells the kubelet that the driver has gone.
  if (parts_->server) parts_->server->Shutdown(std::chrono::system_clock::now());
}

bool DraServer::owns_socket() const { return identity_of(parts_->socket) == parts_->identity; }

std::optional<Result<>> DraServer::registration_status() const {
  const std::scoped_lock lock(parts_->mutex);
  return parts_->registration_status;
}

}  // namespace kerf
