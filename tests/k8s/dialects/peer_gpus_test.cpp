#include "k8s/dialects/peer_gpus.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "support/decoding.h"
#include "support/scheduler/manifest_cluster.h"
#include "support/scheduler/viewed_cluster.h"
#include "support/temp_folder.h"
#include "tools/snapshot/snapshot_files.h"

namespace kerf::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr const char* kHamiShare =
    "nvidia.com/gpu: 1, nvidia.com/gpumem: 2500, nvidia.com/gpucores: 10";

std::string NodeOfThreeGpus() {
  std::vector<std::string> gpus(3);
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    gpus[i] = fmt::format(R"({{"index":{},"uuid":"GPU-{}","product":"T4","memoryMiB":16000}})", i,
                          "abc"[i]);
  }
  return fmt::format(
      "kind: Node\nmetadata: {{name: n, annotations: {{kerf.dev/inventory: "
      "'{{\"version\":1,\"gpus\":[{}]}}'}}}}\n"
      "status: {{allocatable: {{cpu: 8, memory: 8Gi, nvidia.com/gpu: 3, kerf.dev/gpu-milli: "
      "3000}}}}",
      fmt::join(gpus, ","));
}

std::string PeerPod(const std::string& containers, const std::string& annotations,
                    const std::string& scheduler = "peer") {
  return PodManifest(scheduler, "old", "nodeName: n, " + containers,
                     "annotations: {" + annotations + "}");
}

std::vector<std::string> GpusOfPeerPod(const std::string& pod) {
  const auto [decoded, problem] = Decode(decode_pod, pod);
  EXPECT_EQ(problem, "");
  return decoded.as_bound_pod().gpu_uuids;
}

std::vector<std::int64_t> FreeMilliOfEachGpu(const ViewedCluster& cluster) {
  const Ledger& ledger = cluster.engine().ledger();
  std::vector<std::int64_t> free;
  for (const GpuState& gpu : ledger.state(*ledger.find_node("n")).gpus) {
    free.push_back(gpu.free.count());
  }
  return free;
}

TEST(PeerGpus, ANewPodKeepsOffTheGpuOfEachSystemsPod) {
  for (
      const auto& [limits, annotations] : std::vector<std::pair<std::string, std::string>>{
          {kHamiShare, "hami.io/vgpu-devices-allocated: 'GPU-b,NVIDIA,2500,10:;'"},
          {"nvidia.com/gpu: 1", "hami.io/vgpu-devices-allocated: 'GPU-b,NVIDIA,16000,100:;'"},
          {"volcano.sh/vgpu-number: 1, volcano.sh/vgpu-memory: 2500",
           "volcano.sh/vgpu-node: n, volcano.sh/vgpu-ids-new: 'GPU-b,NVIDIA,2500,0:'"},
          {"koordinator.sh/gpu: 30",
           R"(scheduling.koordinator.sh/device-allocated: '{"gpu":[{"minor":1}]}')"},
          {"koordinator.sh/gpu: 100",
           R"(scheduling.koordinator.sh/device-allocated: '{"gpu":[{"minor":0,"id":"GPU-b"}]}')"}}) {
    ViewedCluster cluster({NodeOfThreeGpus(), PeerPod(Limits(limits), annotations)});
    EXPECT_THAT(cluster.apply(PodManifest("kerf", "new", Limits("nvidia.com/gpu: 2"))),
                ElementsAre("new " + RunsOn("n", {0, 2})))
        << annotations;
  }
}

TEST(PeerGpus, EachOfHamisEntriesBelongsToAContainerWithGpus) {
  const std::string containers = fmt::format(
      "initContainers: [{{name: warm, resources: {{limits: {{{0}}}}}}}], containers: [{{name: "
      "log}}, "
      "{{name: small, resources: {{limits: {{{0}}}}}}}, "
      "{{name: large, resources: {{limits: {{nvidia.com/gpu: 2, nvidia.com/gpucores: 60}}}}}}]",
      kHamiShare);
  // The parts are in order of size, so those of the last container come first.
  for (const std::string start : {"", ";", ",,0,0:;", "GPU-b,NVIDIA,2500,10:;;"}) {
    EXPECT_THAT(
        GpusOfPeerPod(PeerPod(
            containers,
            "hami.io/vgpu-devices-allocated: '" + start +
                "GPU-b[2-1],NVIDIA,2500,10:;GPU-c,NVIDIA,16000,60:GPU-a,NVIDIA,16000,60:;'")),
        ElementsAre("GPU-c", "GPU-a", "GPU-b"))
        << start;
  }
}

TEST(PeerGpus, ARecordThatIsFaultyOrCopiedCountsAsAbsent) {
  const std::string record = "hami.io/vgpu-devices-allocated: 'GPU-b,NVIDIA,2500,10:;'";
  EXPECT_THAT(GpusOfPeerPod(PeerPod(Limits(kHamiShare), record, "kerf")), IsEmpty());
  for (const std::string& annotations : std::vector<std::string>{
           record + ", hami.io/vgpu-node: elsewhere", "hami.io/vgpu-devices-allocated: ':;x;'",
           "hami.io/vgpu-devices-allocated: 'GPU-a,N,1,1:;GPU-b,N,1,1:;'",
           "scheduling.koordinator.sh/device-allocated: '{'",
           R"(scheduling.koordinator.sh/device-allocated: '{"gpu":7}')"}) {
    EXPECT_THAT(GpusOfPeerPod(PeerPod(Limits(kHamiShare), annotations)), IsEmpty()) << annotations;
  }
}

std::string KaiReservation(const std::string& group, const std::string& gpu) {
  return PodManifest("default-scheduler", "for-" + group,
                     "nodeName: n, " + Limits("nvidia.com/gpu: 1"),
                     fmt::format("labels: {{runai-gpu-group: {}}}, annotations: "
                                 "{{run.ai/reserve_for_gpu_index: '{}'}}",
                                 group, gpu));
}

std::string KaiShare(const std::string& name, const std::string& labels, int gpus = 1) {
  return PodManifest("kai-scheduler", name, "nodeName: n, " + Limits(""),
                     fmt::format("labels: {{{}}}, annotations: {{gpu-fraction: '0.2', "
                                 "gpu-fraction-num-devices: '{}'}}",
                                 labels, gpus));
}

TEST(PeerGpus, KaisReservationPodStandsForItsSharesUntilItGoes) {
  std::vector<std::string> pods = {
      KaiReservation("x", "GPU-c"), KaiReservation("y", "1"), KaiShare("one", "runai-gpu-group: x"),
      KaiShare("two", "runai-gpu-group/x: x, runai-gpu-group/y: y", 2)};
  std::ranges::sort(pods);
  do {
    ViewedCluster cluster({NodeOfThreeGpus()});
    for (const std::string& pod : pods) cluster.apply(pod);
    EXPECT_THAT(FreeMilliOfEachGpu(cluster), ElementsAre(1000, 0, 0));
    cluster.remove_pod("for-x");
    EXPECT_THAT(FreeMilliOfEachGpu(cluster), ElementsAre(1000, 0, 600));
    cluster.remove_pod("for-y");
    cluster.remove_pod("one");
    cluster.apply(KaiShare("two", "runai-gpu-group/x: x, runai-gpu-group/y: y", 2));
    EXPECT_THAT(FreeMilliOfEachGpu(cluster), ElementsAre(1000, 800, 800));
  } while (std::ranges::next_permutation(pods).found);
}

TEST(PeerGpus, KaisReservationPodIsNoVictim) {
  ViewedCluster cluster(
      {NodeOfThreeGpus(), KaiReservation("x", "GPU-c"), KaiShare("one", "runai-gpu-group: x")});
  EXPECT_THAT(
      cluster.apply(PodManifest("kerf", "new", "priority: 9, " + Limits("nvidia.com/gpu: 3"))),
      ElementsAre(testing::StartsWith("new waits")));
}

TEST(PeerGpus, AFileOfObjectsIsReadAsTheLiveSchedulerWould) {
  const TempFolder folder;
  const std::string path = folder.write(
      "cluster.yaml",
      fmt::format(
          "{}\n---\n{}\n---\n{}\n---\n{}\n", NodeOfThreeGpus(),
          PeerPod(Limits(kHamiShare), "hami.io/vgpu-devices-allocated: 'GPU-b,NVIDIA,2500,10:;'"),
          KaiShare("one", "runai-gpu-group: x"), KaiReservation("x", "GPU-c")));
  Warnings warnings;
  const std::vector<BoundPod> running = ValueOf(read_snapshot(path, warnings)).running;
  ASSERT_EQ(running.size(), 3U);
  EXPECT_THAT(running[0].gpu_uuids, ElementsAre("GPU-b"));
  EXPECT_TRUE(running[1].request.gpu.is_none());
  EXPECT_THAT(running[2].gpu_uuids, ElementsAre("GPU-c"));
}

}  // namespace
}  // namespace kerf::test
