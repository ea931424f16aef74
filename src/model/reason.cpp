#include "model/reason.h"

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include "base/text.h"

namespace kerf {
namespace {

std::string describe_amount(const GpuDemand& demand) {
  const auto count = static_cast<std::size_t>(demand.count);
  if (!demand.is_share()) return count_of(count, "whole GPU");
  std::string amount = fmt::format("{}/1000", demand.each.count());
  if (demand.memory > Bytes()) {
    amount += fmt::format(" and {} MiB", demand.mebibytes_of(Bytes()));
  } else if (demand.memory_part > MilliGpu()) {
    amount += fmt::format(" and {}/1000 of the memory", demand.memory_part.count());
  }
  return amount + (count == 1 ? " of one GPU" : " of each of " + count_of(count, "GPU"));
}

std::string describe_gpus(const Request& request) {
  std::string amount = request.pool.is_mig_profile()
                           ? count_of(static_cast<std::size_t>(request.gpu.count), "MIG instance")
                           : describe_amount(request.gpu);
  if (request.pool.vendor() == GpuVendor::kAmd) amount += " from AMD";
  if (request.gpu.is_share() && request.is_isolated()) amount += " in a MIG instance";
  if (request.pool.is_claims()) {
    const std::vector<std::string>& names = request.extras->model_names;
    amount += names.empty() ? " by claim" : fmt::format(" ({}) by claim", fmt::join(names, " or "));
  } else if (request.pool.is_model() || request.pool.is_mig_profile()) {
    amount += (request.pool.is_model() ? " offered as " : " of profile ") +
              in_quotes(request.pool.name());
  }
  if (const Bytes least = request.extras->min_memory; least > Bytes()) {
    amount += fmt::format(" of at least {} MiB", least.count() / kMebibyte.count());
  }
  for (const GpuPart& part : request.extras->more_parts) {
    amount += " and " + describe_amount(part.demand);
  }
  if (request.models.empty()) return amount;
  return fmt::format("{} of model {}", amount, in_quotes(absl::StrJoin(request.models, "|")));
}

const char* what_must_be_left(const Request& request) {
  if (request.pool.is_mig_profile() || (request.gpu.is_share() && request.is_isolated())) {
    return "a place where such an instance may lie";
  }
  return request.gpu.is_share() ? "a shared GPU" : "enough GPUs of one node";
}

std::string describe_host(const Request& request) {
  return fmt::format("{}m CPU and {} MiB of memory", request.cpu.count(),
                     (request.memory + kMebibyte - Bytes(1)).count() / kMebibyte.count());
}

}  // namespace

ReasonKind kind_of(Reason reason) {
  switch (reason) {
    case Reason::kNoSuchModel:
    case Reason::kTooLarge:
    case Reason::kTainted:
    case Reason::kGangTooLarge:
      return ReasonKind::kNeverFits;
    case Reason::kGpuFull:
    case Reason::kHostFull:
    case Reason::kGuaranteedToOthers:
    case Reason::kGangLacksRoom:
    case Reason::kPreempting:
      return ReasonKind::kFull;
    case Reason::kGpuFragmented:
    case Reason::kGpuStranded:
    case Reason::kHostFragmented:
      return ReasonKind::kFragmented;
    case Reason::kConstrained:
      return ReasonKind::kConstrained;
    case Reason::kUnsupported:
    case Reason::kInvalid:
    case Reason::kVolumeNotReady:
    case Reason::kClaimNotReady:
    case Reason::kMissedWebhook:
    case Reason::kNoQueue:
    case Reason::kQueueAtLimit:
    case Reason::kGangIncomplete:
    case Reason::kGangTimedOut:
    case Reason::kAwaitingKubelet:
    case Reason::kRunTimeTooLong:
    case Reason::kBeginsLater:
      break;
  }
  return ReasonKind::kHeld;
}

bool waits_for_capacity(Reason reason) {
  const ReasonKind kind = kind_of(reason);
  return reason == Reason::kQueueAtLimit ||
         (kind != ReasonKind::kHeld && kind != ReasonKind::kNeverFits);
}

std::string explain(Reason reason, const Request& request) {
  const std::string gpus = describe_gpus(request);
  const std::string host = describe_host(request);
  const std::string all = request.gpu.is_none() ? host : gpus + " with " + host;
  switch (reason) {
    case Reason::kNoSuchModel:
      return fmt::format("Can never fit: it asks for {}, and no node offers such a GPU.", gpus);
    case Reason::kTooLarge:
      return fmt::format("Can never fit: no node could hold {}, even when empty.", all);
    case Reason::kTainted:
      return fmt::format(
          "Can never fit: every node that could hold {} is cordoned or has a taint that the pod "
          "does not tolerate.",
          all);
    case Reason::kGpuFull:
      return fmt::format("The cluster is full: less than {} is free in all.", gpus);
    case Reason::kHostFull:
      return fmt::format("The cluster is full: it lacks {}, or a pod slot.", host);
    case Reason::kGpuFragmented:
      return fmt::format(
          "GPUs are fragmented: enough is free in all, but no node has {} free. It fits once pods "
          "leave {}.",
          gpus, what_must_be_left(request));
    case Reason::kGpuStranded:
      return fmt::format("GPUs are fragmented: each node with {} free lacks {}, or a pod slot.",
                         gpus, host);
    case Reason::kHostFragmented:
      return fmt::format(
          "CPU and memory are fragmented: enough is free in all, but no node with a pod slot has "
          "{} free.",
          host);
    case Reason::kConstrained:
      return fmt::format("No node that the pod may use has room for {}.", all);
    default:
      return "No node can take this pod as it is.";
  }
}

}  // namespace kerf
