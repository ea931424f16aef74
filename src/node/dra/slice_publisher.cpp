#include "node/dra/slice_publisher.h"

#include <algorithm>

#include "base/backoff.h"
#include "base/json_output.h"
#include "k8s/fields/dra_names.h"
#include "model/gpu_name.h"

namespace kerf {
namespace {

constexpr std::string_view kSlicesPath = "/apis/resource.k8s.io/v1/resourceslices";
// In a cluster without the API, every node keeps probing for as long as it runs.
constexpr Millis kMaxProbeInterval{300'000};

// The admission policy kerf-agent-slices checks these names, so change both together.
std::string slice_name(std::string node, std::size_t number) {
  constexpr std::size_t kMaxNodeNameLength = 230;
  if (node.size() > kMaxNodeNameLength) std::ranges::replace(node, '.', '-');
  return fmt::format("{}-{}-{}", shortened(std::move(node), kMaxNodeNameLength), names::kDraDriver,
                     number);
}

std::string spec_version_of(const Json& slice) {
  return slice["metadata"]["uid"].text() + '/' + slice["metadata"]["generation"].text();
}

}  // namespace

SlicePublisher::~SlicePublisher() {
  for (const auto& [key, call_id] : requests_) api_->cancel(call_id);
}

void SlicePublisher::publish(PoolState pool) {
  if (pool_ == pool) return;
  std::vector<std::string> wanted = devices_by_slice(pool);
  has_changed_ |= !pool_ || pool_->node_uid != pool.node_uid || wanted != wanted_;
  pool_ = std::move(pool);
  wanted_ = std::move(wanted);
}

void SlicePublisher::pump() {
  if (watch_) watch_->pump();
  if (!requests_.empty() || api_->now() < not_before_) return;
  if (!watch_) {
    probe();
    return;
  }
  if (!pool_ || !watch_->is_current()) return;
  if (is_as_written()) attempts_ = 0;
  if (has_changed_ || !is_as_written()) write_pool();
}

std::string SlicePublisher::selector() const {
  return fmt::format("spec.nodeName={},spec.driver={}", node_name_, names::kDraDriver);
}

void SlicePublisher::send(const std::string& key, const HttpRequest& request,
                          HttpClient::Callback on_done) {
  requests_[key] =
      api_->send(request, [this, key, on_done = std::move(on_done)](const HttpResponse& response) {
        requests_.erase(key);
        on_done(response);
      });
}

void SlicePublisher::probe() {
  send("", {.path = fmt::format("{}?fieldSelector={}", kSlicesPath, url_escape(selector()))},
       [this](const HttpResponse& response) { on_probe(response); });
}

void SlicePublisher::on_probe(const HttpResponse& response) {
  if (!response.ok()) {
    const bool is_lasting = response.status == 403 || response.status == 404;
    // Any other failure concerns the API server as a whole, and NodePublisher logs it.
    if (is_lasting) {
      problem_.check(Result<>(failed("{}", response.status == 404
                                               ? "the cluster has no resource.k8s.io/v1"
                                               : "the agent's role may not list ResourceSlices")),
                     "no DRA driver, only the device plugin");
    }
    const Millis pause = Millis(1000) * (1 << std::min(attempts_++, 9));
    not_before_ =
        api_->now() + (is_lasting ? std::min(pause, kMaxProbeInterval) : backoff_after(attempts_));
    return;
  }
  attempts_ = 0;
  const auto put = [this](const Json& slice) {
    seen_[slice["metadata"]["name"].text()] = {spec_version_of(slice),
                                               slice["metadata"]["resourceVersion"].text()};
    generation_ = std::max(generation_,
                           slice["spec"]["pool"]["generation"].integer(0, std::int64_t{1} << 62));
  };
  watch_.emplace(*api_, Reflector::Options{
                            .path = std::string(kSlicesPath),
                            .field_selector = selector(),
                            .on_change = put,
                            .on_remove = [this](const std::string& name) { seen_.erase(name); }});
}

bool SlicePublisher::is_as_written() const {
  const auto is_same = [](const auto& seen, const auto& written) {
    return seen.first == written.first && seen.second.spec_version == written.second;
  };
  return written_.size() == wanted_.size() && std::ranges::equal(seen_, written_, is_same);
}

// Writes every slice under a new generation, because schedulers use a pool only while all of its
// slices have the same one.
void SlicePublisher::write_pool() {
  has_changed_ = false;
  written_.clear();
  ++generation_;
  ++attempts_;
  std::map<std::string, HttpRequest> writes;
  for (const auto& [name, stored] : seen_) {
    writes[name] = {.method = "DELETE", .path = fmt::format("{}/{}", kSlicesPath, name)};
  }
  for (std::size_t number = 0; number < wanted_.size(); ++number) {
    const std::string name = slice_name(node_name_, number);
    writes[name] = request_for(name, wanted_[number]);
  }
  for (const auto& [name, request] : writes) {
    send(name, request, std::bind_front(&SlicePublisher::on_written, this, name, request));
  }
}

HttpRequest SlicePublisher::request_for(const std::string& name, const std::string& devices) const {
  const auto stored = seen_.find(name);
  const bool is_new = stored == seen_.end();
  const JsonValue owner = {{"apiVersion", "v1"},
                           {"kind", "Node"},
                           {"name", node_name_},
                           {"uid", pool_->node_uid},
                           {"controller", true}};
  JsonValue slice = {{"apiVersion", "resource.k8s.io/v1"}, {"kind", "ResourceSlice"}};
  slice["metadata"] = {{"name", name},
                       {"resourceVersion", is_new ? "" : stored->second.resource_version},
                       {"ownerReferences", JsonValue::array({owner})}};
  slice["spec"] = {
      {"driver", names::kDraDriver},
      {"nodeName", node_name_},
      {"pool",
       {{"name", node_name_}, {"generation", generation_}, {"resourceSliceCount", wanted_.size()}}},
      {"devices", JsonValue::parse(devices)}};
  std::string body = to_json_text(slice);
  return is_new ? json_request("POST", std::string(kSlicesPath), std::move(body))
                : json_request("PUT", fmt::format("{}/{}", kSlicesPath, name), std::move(body));
}

void SlicePublisher::on_written(const std::string& name, const HttpRequest& request,
                                const HttpResponse& response) {
  // Pause even after a success, so that the watch has time to deliver the new slice.
  not_before_ = api_->now() + std::max(backoff_after(attempts_), response.retry_after);
  const bool watch_lagged = response.status == 404 || response.status == 409;
  if (watch_lagged && attempts_ < 4) return;
  if (!problem_.check(check_response(response), "cannot publish the ResourceSlices")) {
    return;
  }
  JsonDocument document;
  const auto slice = document.parse(response.body);
  if (request.method == "DELETE" || !slice) return;
  written_[name] = spec_version_of(*slice);

  constexpr std::string_view kSharing = R"("allowMultipleAllocations")";
  if (request.body.find(kSharing) == std::string::npos) return;
  const bool lacks_sharing = (*slice)["spec"].dump().find(kSharing) == std::string::npos;
  if (!std::exchange(lacks_sharing_, lacks_sharing) && lacks_sharing) {
    log::info("claims get whole GPUs only: the cluster has DRAConsumableCapacity off");
  }
}

}  // namespace kerf
