#include "node/deviceplugin/device_plugin_server.h"

#include <filesystem>

#include <device_plugin.grpc.pb.h>
#include <grpcpp/server_builder.h>

#include "k8s/fields/names.h"
#include "model/gpu_name.h"
#include "node/kubelet/channel.h"
#include "node/kubelet/file_identity.h"

namespace kerf {
namespace {

namespace api = v1beta1;

void encode_edits(const ContainerEdits& edits, api::Grants::Grant& reply) {
  reply.mutable_variables()->insert(edits.variables.begin(), edits.variables.end());
  reply.mutable_annotations()->insert(edits.annotations.begin(), edits.annotations.end());
  for (const ContainerEdits::Mount& mount : edits.mounts) {
    auto& entry = *reply.add_mounts();
    entry.set_host_path(mount.host_path);
    entry.set_container_path(mount.container_path);
    entry.set_read_only(mount.read_only);
  }
  for (const ContainerEdits::Mount& node : edits.device_nodes) {
    auto& entry = *reply.add_device_nodes();
    entry.set_host_path(node.host_path);
    entry.set_container_path(node.container_path);
    entry.set_permissions("rw");
  }
  for (const std::string& name : edits.cdi_devices) reply.add_cdi_devices()->set_name(name);
}

DeviceIds ids_in(const google::protobuf::RepeatedPtrField<std::string>& field) {
  return {field.begin(), field.end()};
}

class PluginService final : public api::DevicePlugin::Service {
 public:
  PluginService(std::string resource, const DevicePlugin& plugin)
      : resource_(std::move(resource)), plugin_(&plugin) {}

  grpc::Status GetDevicePluginOptions(grpc::ServerContext* /*call*/,
                                      const api::Nothing* /*request*/,
                                      api::Options* reply) override {
    reply->set_has_preferences(DevicePlugin::has_preferences(resource_));
    return {};
  }

  grpc::Status ListAndWatch(grpc::ServerContext* call, const api::Nothing* /*request*/,
                            grpc::ServerWriter<api::DeviceList>* stream) override {
    for (std::uint64_t sent = 0; !call->IsCancelled();) {
      const std::uint64_t version = plugin_->await_change(resource_, sent, Millis(250));
      if (std::exchange(sent, version) != version && !stream->Write(device_list())) break;
    }
    return {};
  }

  grpc::Status GetPreferredAllocation(grpc::ServerContext* /*call*/, const api::Choices* request,
                                      api::IdLists* reply) override {
    for (const auto& choice : request->containers()) {
      const DeviceIds ids =
          plugin_->prefer(resource_, ids_in(choice.available()), ids_in(choice.required()),
                          static_cast<std::size_t>(std::max(choice.size(), 0)));
      reply->add_containers()->mutable_ids()->Add(ids.begin(), ids.end());
    }
    return {};
  }

  grpc::Status Allocate(grpc::ServerContext* /*call*/, const api::IdLists* request,
                        api::Grants* reply) override {
    for (const api::IdList& container : request->containers()) {
      const auto edits = plugin_->allocate(resource_, ids_in(container.ids()));
      if (!edits) return {grpc::StatusCode::FAILED_PRECONDITION, edits.error().message};
      encode_edits(*edits, *reply->add_containers());
    }
    return {};
  }

  grpc::Status PreStartContainer(grpc::ServerContext* /*call*/, const api::IdList* /*request*/,
                                 api::Nothing* /*reply*/) override {
    return {};
  }

 private:
  api::DeviceList device_list() const {
    api::DeviceList list;
    for (const ListedDevice& device : plugin_->list(resource_)) {
      auto& entry = *list.add_devices();
      entry.set_id(device.id);
      entry.set_health(device.healthy ? "Healthy" : "Unhealthy");
      if (device.numa_node) entry.mutable_topology()->add_nodes()->set_id(*device.numa_node);
    }
    return list;
  }

  std::string resource_;
  const DevicePlugin* plugin_;
};

Result<> register_with_kubelet(const std::string& kubelet_socket, const std::string& socket_name,
                               const std::string& resource) {
  api::Announcement announcement;
  announcement.set_version("v1beta1");
  announcement.set_socket_name(socket_name);
  announcement.set_resource(resource);
  announcement.mutable_options()->set_has_preferences(DevicePlugin::has_preferences(resource));
  grpc::ClientContext call;
  limit_time(call, 10);
  api::Nothing reply;
  const grpc::Status status =
      api::Registration::NewStub(channel_to(kubelet_socket))->Register(&call, announcement, &reply);
  if (status.ok()) return {};
  return failed("cannot register with the kubelet at {}: {}", kubelet_socket,
                status.error_message());
}

}  // namespace

struct DevicePluginServer::Parts {
  std::string kubelet_socket;
  FileIdentity kubelet_identity;
  std::string socket;
  FileIdentity identity;
  std::unique_ptr<grpc::Service> service;
  std::unique_ptr<grpc::Server> server;
};

DevicePluginServer::DevicePluginServer() : parts_(std::make_unique<Parts>()) {}

Result<std::unique_ptr<DevicePluginServer>> DevicePluginServer::start(
    const std::string& kubelet_socket, const std::string& resource, const DevicePlugin& plugin) {
  std::unique_ptr<DevicePluginServer> server(new DevicePluginServer());
  Parts& parts = *server->parts_;
  parts.kubelet_socket = kubelet_socket;
  parts.kubelet_identity = identity_of(kubelet_socket);
  if (parts.kubelet_identity == FileIdentity()) {
    return failed("the kubelet's socket {} is not there", kubelet_socket);
  }

  // A socket's whole path has to fit in 107 bytes.
  const std::string short_name =
      resource == names::kShareResource ? "_shares" : resource.substr(resource.find('/') + 1);
  const std::string name = "kerf-" + shortened(short_name, 24) + ".sock";
  parts.socket = std::filesystem::path(kubelet_socket).replace_filename(name);
  parts.service = std::make_unique<PluginService>(resource, plugin);
  grpc::ServerBuilder builder;
  builder.AddListeningPort(unix_address(parts.socket), grpc::InsecureServerCredentials());
  parts.server = builder.RegisterService(parts.service.get()).BuildAndStart();
  if (!parts.server) return failed("cannot listen on {}", parts.socket);
  parts.identity = identity_of(parts.socket);
  KERF_TRY(register_with_kubelet(kubelet_socket, name, resource));
  return server;
}

DevicePluginServer::~DevicePluginServer() {
  // A deadline that has already passed ends the kubelet's ListAndWatch stream. gRPC removes the
  // socket.
  if (parts_->server) parts_->server->Shutdown(std::chrono::system_clock::now());
}

bool DevicePluginServer::is_known_to_kubelet() const {
  return identity_of(parts_->kubelet_socket) == parts_->kubelet_identity &&
         identity_of(parts_->socket) == parts_->identity;
}

}  // namespace kerf
