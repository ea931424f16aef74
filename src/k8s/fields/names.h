#pragma once

#include <array>
#include <string_view>

// The resources, labels and annotations that Kerf reads and writes. Users rely on these names, so
// they must not change.
namespace kerf::names {

inline constexpr std::string_view kScheduler = "kerf";

inline constexpr std::string_view kGpuResource = "nvidia.com/gpu";
inline constexpr std::string_view kModelResourcePrefix = "nvidia.com/gpu-";
inline constexpr std::string_view kMigResourcePrefix = "nvidia.com/mig-";
inline constexpr std::string_view kAmdGpuResource = "amd.com/gpu";
inline constexpr std::string_view kShareResource = "kerf.dev/gpu-milli";
// These resources add detail to a share. No node advertises them, so the kubelet ignores them.
inline constexpr std::string_view kMemoryResource = "kerf.dev/gpu-memory";
inline constexpr std::string_view kMemoryPartResource = "kerf.dev/gpu-memory-milli";
inline constexpr std::string_view kCountResource = "kerf.dev/gpu-count";

inline constexpr std::string_view kModelsAnnotation = "kerf.dev/gpu-models";
inline constexpr std::string_view kMinMemoryAnnotation = "kerf.dev/gpu-min-memory";
inline constexpr std::string_view kVendorAnnotation = "kerf.dev/gpu-vendor";
inline constexpr std::string_view kIsolationAnnotation = "kerf.dev/isolation";
inline constexpr std::string_view kTermAnnotation = "kerf.dev/term";
inline constexpr std::string_view kCordonAnnotation = "kerf.dev/cordoned-gpus";
inline constexpr std::string_view kGpusAnnotation = "kerf.dev/gpus";
inline constexpr std::string_view kAdmissionAnnotation = "kerf.dev/admission";
inline constexpr std::string_view kQueueLabel = "kerf.dev/queue";
// The labels that name a pod's queue, in order of precedence.
inline constexpr std::array<std::string_view, 4> kQueueLabels = {
    kQueueLabel, "quota.scheduling.koordinator.sh/name", "kai.scheduler/queue",
    "volcano.sh/queue-name"};
inline constexpr std::string_view kMovableAnnotation = "kerf.dev/movable";
inline constexpr std::string_view kCpuBurstAnnotation = "kerf.dev/cpu-burst";
inline constexpr std::string_view kGangLabel = "kerf.dev/gang";
inline constexpr std::string_view kRankLabel = "kerf.dev/rank";
inline constexpr std::string_view kPreemptibleLabel = "kerf.dev/preemptible";
// A namespace with the value "all" gives Kerf its pods, with or without GPUs.
inline constexpr std::string_view kScheduleLabel = "kerf.dev/schedule";
inline constexpr std::string_view kIgnoreDisruptions = "kerf.dev/ignore-disruptions";
inline constexpr std::string_view kRunTimeAnnotation = "kerf.dev/run-time";
inline constexpr std::string_view kCheckpointAnnotation = "kerf.dev/checkpointed-at";
inline constexpr std::string_view kNoticeAnnotation = "kerf.dev/eviction-notice";
// The scheduler writes these two to warn a pod.
inline constexpr std::string_view kEvictAtAnnotation = "kerf.dev/evict-at";
inline constexpr std::string_view kEvictCauseAnnotation = "kerf.dev/evict-cause";
inline constexpr std::string_view kApi = "apis/kerf.dev/v1alpha1";
inline constexpr std::string_view kInventoryAnnotation = "kerf.dev/inventory";

// Every label and annotation of Kerf's that a pod may have.
inline constexpr auto kPodKeys =
    std::to_array<std::string_view>({kAdmissionAnnotation,
                                     kCheckpointAnnotation,
                                     kCpuBurstAnnotation,
                                     kEvictAtAnnotation,
                                     kEvictCauseAnnotation,
                                     kGangLabel,
                                     "kerf.dev/gang-group",
                                     "kerf.dev/gang-one-model",
                                     "kerf.dev/gang-policy",
                                     "kerf.dev/gang-preferred-topology",
                                     "kerf.dev/gang-segment-preferred-topology",
                                     "kerf.dev/gang-segment-size",
                                     "kerf.dev/gang-segment-topology",
                                     "kerf.dev/gang-size",
                                     "kerf.dev/gang-timeout",
                                     "kerf.dev/gang-topology",
                                     kGpusAnnotation,
                                     kIgnoreDisruptions,
                                     kIsolationAnnotation,
                                     kMinMemoryAnnotation,
                                     kModelsAnnotation,
                                     kMovableAnnotation,
                                     kNoticeAnnotation,
                                     kPreemptibleLabel,
                                     kQueueLabel,
                                     kRankLabel,
                                     kRunTimeAnnotation,
                                     kTermAnnotation,
                                     kVendorAnnotation,
                                     "kerf.dev/webhook"});

// The scheduler of the stand-in pods, which does not exist, so that they are never bound.
inline constexpr std::string_view kStandInScheduler = "kerf-stand-in";
inline constexpr std::string_view kStandInLabel = "kerf.dev/stand-in";
// Cluster Autoscaler leaves taints with these two prefixes out of its copies of a node.
inline constexpr std::string_view kStartupTaint =
    "startup-taint.cluster-autoscaler.kubernetes.io/kerf";
inline constexpr std::string_view kKeptTaint =
    "status-taint.cluster-autoscaler.kubernetes.io/kerf-kept";
inline constexpr std::string_view kDrainingTaint = "kerf.dev/draining";
inline constexpr std::string_view kProtectedAnnotation = "kerf.dev/protected";

inline constexpr std::string_view kProductLabel = "nvidia.com/gpu.product";
inline constexpr std::string_view kMemoryLabel = "nvidia.com/gpu.memory";
inline constexpr std::string_view kAmdProductLabel = "amd.com/gpu.product-name";
inline constexpr std::string_view kAmdMemoryLabel = "amd.com/gpu.vram";

}  // namespace kerf::names
