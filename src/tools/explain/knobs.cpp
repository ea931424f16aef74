#include "tools/explain/knobs.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <set>
#include <utility>

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include "base/text.h"
#include "scheduler/dra/devices/min_gpu_demand.h"
#include "scheduler/filters/node_rules.h"
#include "scheduler/gang/gang_placement.h"

namespace kerf {
namespace {

// Lists the knobs that one job has.
class KnobFinder {
 public:
  KnobFinder(const PlacementContext& context, const Job& job)
      : context_(context), job_(&job), first_(job.first().pod) {}

  std::vector<Knob> all() && {
    add_gpu_amounts();
    add_claims();
    add_gang();
    add_gpu_filters();
    add_constraints();
    add_taints();
    add_cpu_and_memory();
    add_quota();
    return std::move(knobs_);
  }

 private:
  // A change to the one pod that is being explained would not start its gang.
  std::string each_pod_words() const {
    return job_->required.size() > 1 ? " in each pod of the gang" : "";
  }

  // Adds a constraint that `drop` removes from the job, if the job has it.
  void add_job_switch(bool applies, const std::string& description,
                      const std::function<void(JobDraft&)>& drop) {
    if (!applies) return;
    knobs_.push_back({0, 1, [drop](JobDraft& draft, std::int64_t /*to*/) { drop(draft); },
                      [description](std::int64_t /*to*/) { return description; }});
  }

  // Adds a constraint that `drop` removes from each of the job's pods.
  void add_switch(bool applies, const std::string& description,
                  const std::function<void(Pod&)>& drop) {
    add_job_switch(applies, description + each_pod_words(),
                   [drop](JobDraft& draft) { std::ranges::for_each(draft.pods, drop); });
  }

  void add_amount(std::int64_t least, std::int64_t requested,
                  const std::function<void(Request&, std::int64_t)>& lower,
                  std::function<std::string(std::int64_t)> description) {
    if (requested <= least) return;
    const auto apply = [lower](JobDraft& draft, std::int64_t to) {
      for (Pod& pod : draft.pods) lower(pod.request, to);
    };
    knobs_.push_back({least, requested, apply,
                      [description = std::move(description), words = each_pod_words()](
                          std::int64_t to) { return description(to) + words; }});
  }

  void add_gpu_amounts() {
    if (first_->request.pool.is_claims()) return;
    const GpuDemand gpu = first_->request.gpu;
    add_amount(
        1, gpu.count,
        [](Request& request, std::int64_t to) {
          request.gpu.count = std::min(request.gpu.count, static_cast<int>(to));
        },
        [gpu](std::int64_t to) {
          return fmt::format("ask for {} instead of {}",
                             count_of(static_cast<std::size_t>(to), "GPU"), gpu.count);
        });
    const auto lower_share = [](Request& request, std::int64_t to) {
      if (request.gpu.is_none()) return;
      request.gpu.each = std::min(request.gpu.each, MilliGpu(to));
      request.pool = GpuPool::shares();
    };
    add_amount(1, gpu.count == 1 || gpu.is_share() ? gpu.each.count() : 0, lower_share,
               [gpu](std::int64_t to) {
                 return fmt::format("ask for {}/1000 of a GPU instead of {}/1000", to,
                                    gpu.each.count());
               });
    add_amount(
        1, gpu.memory.count() / kMebibyte.count(),
        [](Request& request, std::int64_t to) {
          request.gpu.memory = std::min(request.gpu.memory, kMebibyte * to);
        },
        [](std::int64_t to) { return fmt::format("ask for {} MiB of GPU memory", to); });
    add_amount(
        1, gpu.memory_part.count(),
        [](Request& request, std::int64_t to) {
          request.gpu.memory_part = std::min(request.gpu.memory_part, MilliGpu(to));
        },
        [](std::int64_t to) { return fmt::format("ask for {}/1000 of a GPU's memory", to); });
  }

  // Adds the knobs of the ResourceClaims that are not allocated yet.
  void add_claims() {
    const auto for_each_spec = [](Pod& pod, const std::function<void(ResourceClaimSpec&)>& change) {
      pod.request = without_claim_demand(std::move(pod.request));
      edit_shared(pod.constraints, [&change](PodConstraints& constraints) {
        for (ResourceClaimUse& use : constraints.resource_claims) edit_shared(use.spec, change);
      });
    };
    const auto for_each_request = [=](Pod& pod, const std::function<void(DeviceRequest&)>& change) {
      for_each_spec(pod, [&change](ResourceClaimSpec& spec) {
        for (std::vector<DeviceRequest>& alternatives : spec.requests) {
          std::ranges::for_each(alternatives, change);
        }
      });
    };
    std::size_t most = 0;
    bool selects = false;
    bool has_rules = false;
    for (const ResourceClaimUse& use : first_->constraints->resource_claims) {
      if (use.allocation) continue;
      has_rules |= !use.spec->rules.empty();
      for (const std::vector<DeviceRequest>& alternatives : use.spec->requests) {
        most = std::max(most, alternatives.back().count);
        selects |= !alternatives.back().selectors.empty();
      }
    }
    const auto lower = [=](JobDraft& draft, std::int64_t to) {
      for (Pod& pod : draft.pods) {
        for_each_request(pod, [to](DeviceRequest& request) {
          request.count = std::min(request.count, static_cast<std::size_t>(to));
        });
      }
    };
    if (most > 1) {
      knobs_.push_back({1, static_cast<std::int64_t>(most), lower,
                        [most, words = each_pod_words()](std::int64_t to) {
                          return fmt::format("claim {} in a request instead of {}{}",
                                             count_of(static_cast<std::size_t>(to), "device"), most,
                                             words);
                        }});
    }
    add_switch(selects, "drop its claims' selectors", [=](Pod& pod) {
      for_each_request(pod, [](DeviceRequest& request) { request.selectors.clear(); });
    });
    add_switch(has_rules, "drop its claims' constraints", [=](Pod& pod) {
      for_each_spec(pod, [](ResourceClaimSpec& spec) { spec.rules.clear(); });
    });
  }

  void add_gang() {
    const auto shrink = [](JobDraft& draft, std::int64_t to) {
      draft.job.required.resize(static_cast<std::size_t>(to));
    };
    const auto requested = std::ssize(job_->required);
    if (requested > 1) {
      knobs_.push_back({1, requested, shrink, [requested](std::int64_t to) {
                          return fmt::format("start {} of the gang together instead of {}", to,
                                             requested);
                        }});
    }
    const std::string& level = job_->topology.required_level;
    add_job_switch(!level.empty(), "let the gang span more than one " + in_quotes(level),
                   [](JobDraft& draft) { draft.job.topology.required_level.clear(); });
    add_job_switch(!job_->groups.empty(),
                   "drop the topology rules of its segments, roles and subgroups",
                   [](JobDraft& draft) { draft.job.groups.clear(); });
    add_job_switch(job_->topology.one_model, "let the gang use several GPU models",
                   [](JobDraft& draft) { draft.job.topology.one_model = false; });
  }

  void add_gpu_filters() {
    const Request& request = first_->request;
    GpuExtras filters = *request.extras;
    filters.more_parts.clear();
    filters.isolation = Isolation::kNone;
    filters.names_vendor = false;
    if (request.pool.is_claims()) filters.model_names.clear();
    add_switch(!request.models.empty() || request.pool.is_model() || filters != GpuExtras(),
               "accept any GPU model", [](Pod& pod) {
                 pod.request.models.clear();
                 if (pod.request.pool.is_model()) {
                   pod.request.pool = pod.request.pool.of_any_model();
                 }
                 edit_shared(pod.request.extras, [](GpuExtras& all) {
                   all = {.more_parts = all.more_parts,
                          .isolation = all.isolation,
                          .names_vendor = all.names_vendor};
                 });
               });
  }

  void add_constraints() {
    const auto drop = [this](const char* description, auto member) {
      add_switch(*first_->constraints->affinity.*member != Affinity().*member, description,
                 [member](Pod& pod) {
                   edit_shared(pod.constraints, [member](PodConstraints& constraints) {
                     edit_shared(constraints.affinity,
                                 [member](Affinity& all) { all.*member = {}; });
                   });
                 });
    };
    drop("drop its nodeSelector", &Affinity::node_selector);
    drop("drop its required node affinity", &Affinity::node_terms);
    drop("drop its required pod affinity", &Affinity::pod_affinity);
    drop("drop its required pod anti-affinity", &Affinity::pod_anti_affinity);
    drop("drop its topology spread", &Affinity::spread);
    const auto do_without = [this](const char* description, auto member) {
      add_switch(!(*first_->constraints.*member).empty(), description, [member](Pod& pod) {
        edit_shared(pod.constraints,
                    [member](PodConstraints& constraints) { (constraints.*member).clear(); });
      });
    };
    do_without("do without its host ports", &PodConstraints::ports);
    do_without("use PersistentVolumeClaims that every node can mount",
               &PodConstraints::volume_claims);
    do_without("use a disk that is not in use", &PodConstraints::disks);
    for (const ResourceUse& use : first_->constraints->resources) {
      add_switch(!use.only_where_listed, "do without " + use.name, [name = use.name](Pod& pod) {
        edit_shared(pod.constraints, [&name](PodConstraints& constraints) {
          std::erase_if(constraints.resources,
                        [&name](const ResourceUse& one) { return one.name == name; });
        });
      });
    }
  }

  void add_taints() {
    constexpr std::size_t kMaxTaints = 8;
    std::set<std::string> keys;
    context_.ledger->for_each_node([&](NodeId node) {
      for (const Taint& taint : context_.ledger->node(node).taints) {
        if (keys.size() < kMaxTaints && !tolerates_all(first_->request.tolerations, {&taint, 1})) {
          keys.insert(taint.key);
        }
      }
    });
    for (const std::string& key : keys) {
      add_job_switch(true,
                     key == "node.kubernetes.io/unschedulable"
                         ? "uncordon a node"
                         : "tolerate the taint " + in_quotes(key) + each_pod_words(),
                     [key](JobDraft& draft) {
                       for (Pod& pod : draft.pods) pod.request.tolerations.push_back({key});
                     });
    }
  }

  void add_cpu_and_memory() {
    constexpr MilliCpu kCpuStep{100};
    constexpr Bytes kMemoryStep = kMebibyte * 128;
    const auto steps = [](auto amount, auto step) {
      return (amount.count() + step.count() - 1) / step.count();
    };
    const Request& requested = first_->request;
    add_amount(
        1, steps(requested.memory, kMemoryStep),
        [=](Request& request, std::int64_t to) {
          request.memory = std::min(request.memory, kMemoryStep * to);
        },
        [=, all = steps(requested.memory, kMebibyte)](std::int64_t to) {
          return fmt::format("ask for {} MiB of memory instead of {}",
                             steps(kMemoryStep * to, kMebibyte), all);
        });
    add_amount(
        1, steps(requested.cpu, kCpuStep),
        [=](Request& request, std::int64_t to) {
          request.cpu = std::min(request.cpu, kCpuStep * to);
        },
        [=, all = requested.cpu](std::int64_t to) {
          return fmt::format("ask for {}m CPU instead of {}m", (kCpuStep * to).count(),
                             all.count());
        });
  }

  // Adds one knob that raises every queue limit that the job would exceed, on the GPUs that it
  // would get.
  void add_quota() {
    const Quota& quota = *context_.quota;
    if (!quota.is_enabled()) return;
    const auto lift_limits = [](JobDraft& draft) {
      for (JobMember& member : draft.job.required) member.queue = QueueTree::kUnqueued;
    };
    JobDraft unlimited{*job_};
    lift_limits(unlimited);
    Amounts cost = job_->cost(context_);
    if (const auto assignments = find_assignments(context_, unlimited.job, nullptr, {})) {
      cost = quota.cost_model().zero();
      for (const auto& [member, decision, reservation] : *assignments) {
        add_to(cost, quota.cost_model().of(decision.node,
                                           booking_for(member->id, *member->pod, decision)));
      }
    }
    const std::vector<std::string> raises = raises_for(cost);
    if (raises.empty()) return;
    add_job_switch(true, absl::StrJoin(raises, " and "), lift_limits);
    knobs_.back().size_if_binary = 0.1;
  }

  std::vector<std::string> raises_for(const Amounts& cost) const {
    const Quota& quota = *context_.quota;
    std::vector<std::string> raises;
    for (const QueueId queue : quota.tree()[job_->first().queue].path) {
      const Amounts used = quota.used(queue);
      for (std::size_t key = 0; key < cost.size(); ++key) {
        const WideInt needed = used[key] + cost[key];
        if (cost[key] == 0 || needed <= quota.entitlements()[queue.index()].limit[key]) continue;
        raises.push_back(fmt::format(
            "raise the limit of the queue {} to {}", in_quotes(quota.tree()[queue].name),
            describe(quota.cost_model().keys()[key], static_cast<std::int64_t>(needed))));
      }
    }
    return raises;
  }

  PlacementContext context_;
  const Job* job_;
  const Pod* first_;
  std::vector<Knob> knobs_;
};

}  // namespace

std::vector<Knob> knobs_of(const PlacementContext& context, const Job& job) {
  return KnobFinder(context, job).all();
}

}  // namespace kerf
