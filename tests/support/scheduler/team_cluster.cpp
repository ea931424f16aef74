#include "support/scheduler/team_cluster.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <stdexcept>
#include <utility>
#include <variant>

#include <fmt/format.h>

#include "base/overloaded.h"
#include "base/text.h"
#include "k8s/json/document_file.h"
#include "k8s/objects/claim_codec.h"
#include "k8s/objects/node_codec.h"
#include "k8s/objects/object_kinds.h"
#include "k8s/objects/reservation_codec.h"
#include "support/results.h"
#include "support/scheduler/test_cluster.h"

namespace kerf::test {

std::string GpuNode(const std::string& name, int gpus, const std::string& labels,
                    const std::string& model) {
  // `model` may list one model for each GPU, separated by "|".
  const std::vector<std::string> models = split_list(model, '|');
  std::vector<std::string> inventory;
  inventory.reserve(static_cast<std::size_t>(gpus));
  for (std::size_t i = 0; i < static_cast<std::size_t>(gpus); ++i) {
    inventory.push_back(fmt::format(R"({{"uuid":"{}-{}","product":"{}","memoryMiB":16000}})", name,
                                    i, models[i % models.size()]));
  }
  return fmt::format(
      "kind: Node\nmetadata: {{name: {0}, labels: {{kubernetes.io/hostname: {0}, {1}}}, "
      "annotations: "
      "{{kerf.dev/inventory: '{{\"version\":1,\"gpus\":[{2}]}}'}}}}\n"
      "status: {{allocatable: {{cpu: 64, memory: 256Gi, example.com/nic: 4}}}}",
      name, labels, fmt::join(inventory, ","));
}

std::string AQueue(const std::string& name, const std::string& spec) {
  return fmt::format(
      "apiVersion: kerf.dev/v1alpha1\nkind: Queue\nmetadata: {{name: {}}}\nspec: {{{}}}", name,
      spec);
}

PodYaml& PodYaml::owned_by(const std::string& kind, const std::string& owner,
                           const std::string& api_version) {
  metadata +=
      fmt::format("ownerReferences: [{{kind: {}, name: {}, apiVersion: '{}', controller: true}}], ",
                  kind, owner, api_version);
  return *this;
}

PodYaml& PodYaml::gang(const std::string& gang_name, int size) {
  return label("kerf.dev/gang: " + gang_name).note("kerf.dev/gang-size: " + std::to_string(size));
}

std::string PodYaml::yaml() const {
  return fmt::format(
      "kind: Pod\nmetadata: {{name: {0}, uid: {0}, labels: {{{1}}}, annotations: {{{2}}}, {3}}}\n"
      "spec: {{schedulerName: kerf, {4} containers: [{{name: main, resources: {{limits: "
      "{{{5}}}}}}}]}}",
      name, labels, annotations, metadata, spec, limits);
}

std::vector<std::string> PodYaml::times(int count) const {
  std::vector<std::string> all;
  for (PodYaml one = *this; std::ssize(all) < count; all.push_back(one.yaml())) {
    one.name = fmt::format("{}-{}", name, all.size());
  }
  return all;
}

double GpusIn(const Quantities& amounts) {
  const auto gpus = amounts.find({QuotaKey::Kind::kGpu});
  return gpus != amounts.end() ? static_cast<double>(gpus->second) / 1000 : 0;
}

TeamCluster::TeamCluster(const std::vector<std::string>& objects, EngineOptions options,
                         const WorkloadKinds& kinds)
    : options_(std::move(options)), engine_(options_), workloads_(kinds) {
  apply(objects);
}

void TeamCluster::read(const std::string& object) {
  const DocumentFile file = ValueOf(DocumentFile::parse(object, "test"));
  const Json json = file.documents().front();
  const std::string kind = json["kind"].text();
  if (kind == "Pod" || kind == "Reservation") {
    PodObject decoded = kind == "Pod" ? decode_pod(json) : decode_reservation(json);
    if (const auto problem = json.take_problem()) {
      decoded.pod.hold = {Reason::kInvalid, problem->message};
    }
    const auto [entry, is_new] = pods_.try_emplace(decoded.pod.name, Stored{PodId(names_.size())});
    if (is_new) names_.push_back(decoded.pod.name);
    Stored& stored = entry->second;
    decoded.pod.created = is_new ? now_ + Millis(std::ssize(names_)) : stored.pod.created;
    stored.pod = decoded.pod;
    if (!decoded.node_name.empty()) stored.bound_pod = decoded.as_bound_pod();
    stored.is_tracked = workloads_.put_pod(decoded.pod.name, decoded);
    if (!decoded.gated) announce(decoded.pod.name);
    return;
  }
  if (const WorkloadKind* owner = workloads_.kinds().find(json["apiVersion"].text(), kind)) {
    workloads_.put_owner(decode_owner(*owner, json));
    return;
  }
  if (kind == "PriorityClass") {
    workloads_.put_priority_class(decode_priority_class(json));
    return;
  }
  if (kind == "ResourceClaim") {
    const ResourceClaim claim = decode_resource_claim(json);
    events_.emplace_back(event::ObjectChanged{claims_[claim.name] = claim});
    return;
  }
  nodes_and_objects_.push_back(
      kind == "Node"
          ? Event(event::NodeChanged{decode_live_node(json)})
          : event::ObjectChanged{find_object_kind(kind, json["apiVersion"].text())->decode(json)});
  events_.push_back(nodes_and_objects_.back());
  if (const auto* changed = std::get_if<event::ObjectChanged>(&events_.back())) {
    if (const auto* group = std::get_if<PodGroup>(&changed->object)) workloads_.put_group(*group);
  }
  if (const auto problem = json.take_problem()) throw std::runtime_error(problem->message);
}

void TeamCluster::announce(const std::string& name) {
  Stored& stored = pods_.at(name);
  if (stored.is_tracked) stored.pod = workloads_.resolved(name);
  if (!stored.bound_pod) {
    events_.emplace_back(event::PodPending{stored.id, stored.pod});
    return;
  }
  stored.bound_pod->constraints = stored.pod.constraints;
  stored.bound_pod->priority = stored.pod.priority;
  events_.emplace_back(event::PodBound{stored.id, *stored.bound_pod});
}

void TeamCluster::follow_workloads() {
  WorkloadTracker::Changes changes = workloads_.take_changes();
  const auto add = [this](Event event) {
    events_.push_back(nodes_and_objects_.emplace_back(std::move(event)));
  };
  for (PodGroup& group : changes.groups) add(event::ObjectChanged{std::move(group)});
  for (std::string& name : changes.removed_groups) {
    add(event::ObjectRemoved{PodGroup{std::move(name)}});
  }
  for (const std::string& name : changes.pods) announce(name);
}

void TeamCluster::apply(const std::vector<std::string>& objects) {
  for (const std::string& object : objects) read(object);
  run_until_idle();
}

std::vector<std::string> TeamCluster::named(const std::string& name) const {
  std::vector<std::string> found;
  for (const auto& [own, pod] : pods_) {
    if (own == name || own.starts_with(name + '-')) found.push_back(own);
  }
  return found;
}

void TeamCluster::remove(const std::string& name) {
  workloads_.erase_pod(name);
  events_.emplace_back(event::PodRemoved{pods_.extract(name).mapped().id});
  for (auto& [key, claim] : claims_) {
    if (std::ranges::count(claim.users, name) > 0) release(claim, {name});
  }
}

void TeamCluster::release(ResourceClaim& claim, const std::vector<std::string>& users) {
  for (const std::string& uid : users) std::erase(claim.users, uid);
  if (claim.users.empty()) claim.allocation.reset();
  events_.emplace_back(event::ObjectChanged{claim});
}

std::vector<std::string> TeamCluster::devices_of(const std::string& name) const {
  const Shared<DeviceAllocation> allocation =
      claim(name).allocation.value_or(Shared<DeviceAllocation>());
  std::vector<std::string> devices(allocation->devices.size());
  std::ranges::transform(allocation->devices, devices.begin(),
                         [](const AllocatedDevice& one) { return one.pool + '/' + one.device; });
  return devices;
}

void TeamCluster::end(const std::string& name) {
  for (const std::string& one : named(name)) remove(one);
  run_until_idle();
}

void TeamCluster::fail(const std::string& name) {
  for (const std::string& one : named(name)) events_.emplace_back(event::PodLost{id_of(one)});
  end(name);
}

void TeamCluster::end_the_evicted() {
  for (const std::string& name : evicted_) {
    if (!pods_.contains(name) || !pods_.at(name).is_evicted) continue;
    remove(name);
  }
  run_until_idle();
}

void TeamCluster::wait(int seconds) {
  const Millis until = now_ + Millis(std::int64_t{1000} * seconds);
  while (now_ < until) {
    now_ = std::min(engine_->next_step_at().value_or(until), until);
    run_until_idle();
  }
}

void TeamCluster::tell(Event event) {
  if (const auto* failed = std::get_if<event::EvictionFailed>(&event)) {
    pods_.at(names_[failed->id.index()]).is_evicted = false;
  }
  events_.push_back(std::move(event));
  run_until_idle();
}

void TeamCluster::change_leader() {
  engine_.emplace(options_);
  events_ = nodes_and_objects_;
  for (const auto& [name, claim] : claims_) events_.emplace_back(event::ObjectChanged{claim});
  for (auto [name, stored] : pods_) {
    stored.pod.nominated_node = stored.why.nominated_node;
    if (stored.is_evicted) {
      PodConstraints constraints = *stored.bound_pod->constraints;
      constraints.terminating = true;
      stored.bound_pod->constraints = Shared(std::move(constraints));
    }
    events_.push_back(stored.bound_pod ? Event(event::PodBound{stored.id, *stored.bound_pod})
                                       : event::PodPending{stored.id, stored.pod});
  }
  run_until_idle();
}

void TeamCluster::run_until_idle() {
  follow_workloads();
  int steps = 0;
  do {
    if (++steps > 1000) throw std::runtime_error("the engine does not come to rest");
    const std::uint64_t before = engine_->ledger().work().total();
    for (const Action& action :
         engine_->step(now_, std::exchange(events_, {}), max_attempts_, work_per_phase_)) {
      carry_out(action);
    }
    work_by_step_.push_back(engine_->ledger().work().total() - before);
  } while (!events_.empty() || engine_->next_step_at() == now_);
}

void TeamCluster::edit_bound_pod(const std::string& name,
                                 const std::function<void(SchedulingPolicy&)>& edit) {
  Stored& stored = pods_.at(name);
  PodConstraints constraints = *stored.bound_pod->constraints;
  SchedulingPolicy scheduling = *constraints.scheduling;
  edit(scheduling);
  constraints.scheduling = Shared(std::move(scheduling));
  stored.bound_pod->constraints = Shared(std::move(constraints));
  events_.emplace_back(event::PodBound{stored.id, *stored.bound_pod});
}

void TeamCluster::save_checkpoint(const std::string& name) {
  for (const std::string& one : named(name)) {
    edit_bound_pod(one, [this](SchedulingPolicy& pod) { pod.checkpointed_at = now_; });
  }
  run_until_idle();
}

std::optional<int> TeamCluster::seconds_of_notice(const std::string& name) const {
  const std::optional<Millis> at = pods_.at(name).evict_at;
  return at ? std::optional(static_cast<int>((*at - now_).count() / 1000)) : std::nullopt;
}

void TeamCluster::carry_out(const Action& action) {
  if (const auto* deallocate = std::get_if<action::Deallocate>(&action)) {
    release(claims_.at(deallocate->claim), deallocate->users);
    return;
  }
  const PodId id = std::visit(Overloaded{[](const auto& one) { return one.pod; },
                                         [](const action::Warn& one) { return one.eviction.pod; },
                                         [](const action::Deallocate&) { return PodId(); }},
                              action);
  const std::string& name = names_[id.index()];
  Stored& stored = pods_.at(name);
  if (const auto* wait = std::get_if<action::Wait>(&action)) {
    stored.why = wait->why;
    stored.state = "waits: " + explain(wait->why, engine_->find_waiting(id) != nullptr
                                                      ? engine_->find_waiting(id)->request
                                                      : stored.pod.request);
  } else if (const auto* ended = std::get_if<action::Release>(&action)) {
    if (delayed_.contains(name)) return;
    stored.state =
        std::array{"used", "expired", "reclaimed"}.at(static_cast<std::size_t>(ended->cause));
    stored.bound_pod.reset();
    if (ended->cause != action::Release::Cause::kExpired) {
      events_.emplace_back(event::PodRemoved{id});
    }
  } else if (const auto* warning = std::get_if<action::Warn>(&action)) {
    stored.evict_at = warning->at;
    edit_bound_pod(name, [warning](SchedulingPolicy& pod) { pod.evict_at = warning->at; });
  } else if (const auto* eviction = std::get_if<action::Evict>(&action)) {
    stored.cause = eviction->cause;
    if (std::exchange(stored.is_evicted, true)) {
      throw std::runtime_error(name + " is evicted twice");
    }
    evicted_.insert(name);
  } else if (refused_.contains(name)) {
    events_.emplace_back(event::BindFailed{id});
  } else if (!delayed_.contains(name)) {
    bind(std::get<action::Bind>(action), stored);
  }
}

void TeamCluster::bind(const action::Bind& bind, Stored& stored) {
  stored.bound_in_step = work_by_step_.size();
  const Node& node = engine_->ledger().node(bind.node);
  const Pod& pod = stored.pod;
  stored.bound_pod = {node.name, pod.request,  {},   pod.constraints,
                      false,     pod.priority, now_, bind.binding_record};
  std::vector<std::size_t> gpus;
  for (const GpuAllocation& allocation : bind.gpus) {
    gpus.push_back(allocation.gpu);
    stored.bound_pod->gpu_uuids.push_back(device_id_of(node, allocation));
  }
  for (const ResourceClaimUse& use : bind.claims) {
    ResourceClaim& claim = claims_.at(use.claim);
    if (claim.allocation && !(*claim.allocation)->has_the_devices_of(**use.allocation)) {
      throw std::runtime_error(use.claim + " is allocated twice");
    }
    claim.allocation = use.allocation;
    claim.users.push_back(pod.constraints->uid);
    events_.emplace_back(event::ObjectChanged{claim});
  }
  stored.state = RunsOn(node.name, gpus);
  stored.why = {};
  events_.emplace_back(event::PodBound{bind.pod, *stored.bound_pod});
}

int TeamCluster::running(const std::string& name) const {
  return static_cast<int>(std::ranges::count_if(named(name), [this](const std::string& one) {
    return pods_.at(one).bound_pod && !pods_.at(one).is_evicted;
  }));
}

std::set<std::string> TeamCluster::nodes_of(const std::string& name) const {
  std::set<std::string> nodes;
  for (const std::string& one : named(name)) {
    if (pods_.at(one).bound_pod) nodes.insert(pods_.at(one).bound_pod->node);
  }
  return nodes;
}

QueueReport TeamCluster::queue(const std::string& name) {
  for (const QueueReport& report : engine_->report().queues) {
    if (report.name == name) return report;
  }
  throw std::runtime_error("there is no report of " + name);
}

std::optional<QueuePosition> TeamCluster::position_of(const std::string& name) {
  for (const QueuePosition& place : engine_->report().positions) {
    if (place.pod == id_of(name)) return place;
  }
  return std::nullopt;
}

MilliGpu TeamCluster::free_gpu() const {
  MilliGpu free;
  engine_->ledger().for_each_node(
      [&](NodeId node) { free += engine_->ledger().state(node).free_gpu; });
  return free;
}

}  // namespace kerf::test
