// Today's code opens what each release has stored. tour.py and recorder.py say how it came about,
// and test_stored.py has the formats that take a whole program to open.

#include <cstring>
#include <filesystem>
#include <sstream>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "base/file.h"
#include "controlplane/webhook/colocation_profiles.h"
#include "k8s/fields/selector_codec.h"
#include "k8s/fields/timestamp.h"
#include "k8s/objects/inventory_codec.h"
#include "k8s/objects/load_codec.h"
#include "k8s/objects/mix_codec.h"
#include "k8s/objects/node_codec.h"
#include "k8s/objects/queue_codec.h"
#include "k8s/objects/recent_use_codec.h"
#include "k8s/objects/reservation_codec.h"
#include "k8s/objects/scheduling_policy_codec.h"
#include "limiter/abi/share_file.h"
#include "node/colocation/cpu_burst.h"
#include "node/inventory/saved_state.h"
#include "node/ledger/prepared_claim_store.h"
#include "node/usage/history.h"
#include "support/manual_api.h"
#include "support/results.h"
#include "support/temp_folder.h"
#include "tools/operate/migration.h"
#include "tools/snapshot/formats.h"

namespace kerf::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// They are in the checkout that this program was built in.
std::vector<std::filesystem::path> RecordedReleases() {
  std::filesystem::path root = std::filesystem::read_symlink("/proc/self/exe");
  while (root.has_relative_path() && !exists(root / "tests/release")) root = root.parent_path();
  std::vector<std::filesystem::path> releases;
  std::error_code ignored;  // GoogleTest fails a suite that has no parameter.
  for (const auto& entry : std::filesystem::directory_iterator(root / "tests/release", ignored)) {
    if (exists(entry.path() / "stored")) releases.push_back(entry.path());
  }
  return releases;
}

// The places where `again` lacks or changes a value of `stored`. It may have more.
std::vector<std::string> LostIn(const std::string& stored, const std::string& again) {
  std::vector<std::string> lost;
  for (const auto& step :
       nlohmann::json::diff(nlohmann::json::parse(stored), nlohmann::json::parse(again))) {
    if (step["op"] != "add") lost.push_back(step["path"]);
  }
  return lost;
}

TEST(LostIn, FindsWhatIsMissingOrChangedButNotWhatIsNew) {
  EXPECT_THAT(LostIn(R"({"a":[{"b":1}],"c":2,"d":3})", R"({"a":[{"b":0}],"d":3,"e":4})"),
              ElementsAre("/a/0/b", "/c"));
}

std::string TourGpu(int index) {
  return "GPU-0a1b2c3d-0000-4000-8000-00000000000" + std::to_string(index);
}

class Released : public testing::TestWithParam<std::filesystem::path> {
 protected:
  // A copy, since a file that cannot be read is renamed.
  std::string path_of(const std::string& name) const { return copies_.write(name, text_of(name)); }
  static std::string text_of(const std::string& name) {
    return ValueOf(read_file(GetParam() / "stored" / name));
  }
  Json json_of(const std::string& name) {
    return documents_.emplace_back().parse(text_of(name)).value();
  }
  std::string uid_of(const std::string& name) { return json_of(name)["metadata"]["uid"].text(); }

  TempFolder copies_;
  std::vector<JsonDocument> documents_;
};

TEST_P(Released, GpusAnnotation) {
  EXPECT_EQ(decode_pod(json_of("pod-share.json")).grants,
            (GpuGrants{{"fetch", {{TourGpu(2), MilliGpu(100), 1536}}},
                       {"main", {{TourGpu(2), MilliGpu(250), 3840}}}}));
  EXPECT_EQ(decode_pod(json_of("pod-moved.json")).grants,
            (GpuGrants{{"main", {{TourGpu(5), kWholeGpu, 23'028}}}}));
}

TEST_P(Released, AdmissionAnnotation) {
  const auto binding_record_of = [this](const std::string& name) {
    const Json pod = json_of(name);
    const BindingRecord binding_record = *decode_pod(pod).binding_record;
    EXPECT_THAT(LostIn(pod["metadata"]["annotations"]["kerf.dev/admission"].text(),
                       encode_binding_record(binding_record)),
                IsEmpty());
    return binding_record;
  };
  EXPECT_EQ(binding_record_of("pod-share.json").reservation, uid_of("reservation.json"));
  EXPECT_EQ(binding_record_of("pod-moved.json").moved_from, "other");
  const GangStart start = binding_record_of("pod-gang.json").start.value_or(GangStart());
  EXPECT_EQ(start.size, 2);
  EXPECT_EQ(start.next.size(), 1);
}

TEST_P(Released, InventoryAnnotation) {
  const Json object = json_of("node.json");
  const Node node = decode_live_node(object);
  EXPECT_FALSE(object.take_problem());
  std::vector<std::string> gpus;
  gpus.reserve(node.gpus.size());
  for (const Gpu& gpu : node.gpus) {
    gpus.push_back(fmt::format("{} {} {} {}{}", gpu.index, gpu.product,
                               gpu.memory.count() / kMebibyte.count(), gpu.mig_profile,
                               gpu.healthy ? "" : "faulty"));
  }
  EXPECT_THAT(gpus, ElementsAre("0 NVIDIA A100-SXM4-40GB 40960 ", "1 NVIDIA A100-SXM4-40GB 40960 ",
                                "2 Tesla T4 15360 ", "3 NVIDIA L4 23034 ",
                                "4 NVIDIA GeForce RTX 3070 8192 ", "5 NVIDIA A10 23028 ",
                                "6 NVIDIA A30 11968 2g.12gb", "6 NVIDIA A30 5952 1g.6gb",
                                "7 Tesla K80 0 faulty"));
  ASSERT_EQ(node.gpus.size(), 9);
  EXPECT_EQ(node.gpus[2].uuid, TourGpu(2));
  EXPECT_EQ(node.gpus[6].uuid, "MIG-half");
  EXPECT_THAT(node.gpus[2].pools, testing::Optional(testing::UnorderedElementsAre(
                                      GpuPool(), GpuPool::model("t4"), GpuPool::shares())));
  EXPECT_GT(node.closeness.at(1), node.closeness.at(2)) << "the two A100s have NVLinks";
  EXPECT_EQ(node.enforcement, "library");
  EXPECT_THAT(node.holders,
              testing::Optional(ElementsAre(testing::Pair(testing::_, ElementsAre(TourGpu(4))))));
  EXPECT_THAT(decode_agent_evictions(object).over_share, ElementsAre(uid_of("pod-share.json")));
}

TEST_P(Released, AgentState) {
  const SavedState state = load_state(path_of("state.json"));
  ASSERT_EQ(state.gpus.size(), 8);
  EXPECT_EQ(state.gpus[0].pci_bus_id, "00000000:17:00.0");
  EXPECT_EQ(state.gpus[6].mig_instances.at(0).memory, kMebibyte * 11'968);
  EXPECT_THAT(state.faults, ElementsAre(testing::Key(TourGpu(7))));
  ASSERT_TRUE(save_state(copies_ / "again.json", state));
  EXPECT_THAT(LostIn(text_of("state.json"), ValueOf(read_file(copies_ / "again.json"))), IsEmpty());
}

TEST_P(Released, AllocationStore) {
  AllocationStore book;
  book.open(path_of("grants.json"));
  ASSERT_EQ(book.by_uid().size(), 4);
  const AllocationStore::Entry& share = book.by_uid().at(uid_of("pod-share.json"));
  EXPECT_EQ(share.pod, "default/notebook");
  EXPECT_THAT(share.served, ElementsAre("fetch", "main"));
  EXPECT_THAT(share.init_containers, ElementsAre("fetch"));
  EXPECT_EQ(share.shares, (GpuGrants{{"fetch", {{TourGpu(2), MilliGpu(100), 1536}}},
                                     {"main", {{TourGpu(2), MilliGpu(250), 3840}}}}));
  EXPECT_THAT(book.by_uid().at(uid_of("pod-gang.json")).whole_gpus, ElementsAre(TourGpu(0)));
}

TEST_P(Released, PreparedClaimStore) {
  PreparedClaimStore book;
  book.open(path_of("claims.json"));
  const std::string uid(json_of("claims.json")["claims"].fields().at(0).first);
  const AllocatedClaim card{"default/card", {{"gpus", {TourGpu(3), kWholeGpu, 23'034}}}};
  EXPECT_THAT(book.by_uid(), ElementsAre(testing::Pair(uid, card)));
}

TEST_P(Released, BurstsGiveBackTheContainersOwnLimit) {
  const Json burst = json_of("bursts.json")["containers"].fields().at(0).second;
  for (const char* raised : {"seen", "asked"}) {
    const MilliCpu limit(burst[raised].integer(1001, 2000));
    const auto pod = std::make_shared<MeteredPod>(
        MeteredPod{.uid = uid_of("pod-share.json"),
                   .containers = {{.name = "main", .cpu_limit = limit, .can_be_resized = true}}});
    test::ManualApi api;
    const Cgroups cgroups(copies_ / "");
    // With bursts turned off, it takes back those of the file.
    CpuBurst(api, cgroups, path_of("bursts.json"), 100)
        .act_on({Sample(), {{pod, Sample(), {{pod->containers.data(), "/c", Sample()}}}}},
                {MilliCpu(16'000)});
    ASSERT_FALSE(api.bodies.empty()) << raised;
    EXPECT_THAT(api.bodies.back(), testing::HasSubstr(R"({"limits":{"cpu":"1000m"}})")) << raised;
  }
}

TEST_P(Released, ShareFile) {
  const std::string bytes = text_of("share");
  ShareFile file;
  ASSERT_EQ(bytes.size(), sizeof file);
  std::memcpy(&file, bytes.data(), sizeof file);
  const ShareTerms& terms = file.head.terms;
  EXPECT_TRUE(terms.is_valid());
  EXPECT_EQ(terms.milli, 250);
  EXPECT_EQ(terms.pacing, Pacing::kBorrow);
  EXPECT_EQ(terms.memory_bytes, std::uint64_t{3840} << 20);
  EXPECT_EQ(terms.context_bytes, std::uint64_t{256} << 20);
  EXPECT_EQ(terms.gpu.data(), TourGpu(2));
  EXPECT_GT(file.head.activity.busy_total, 0);
  EXPECT_GT(file.head.activity.busy_until, file.head.activity.busy_total);
}

TEST_P(Released, HistoryGoesOnFromItsSamples) {
  History history(path_of("history.db"), std::int64_t{1} << 30);
  const std::string uid = uid_of("pod-share.json");
  const PodPast before = ValueOf(history.recent_past()).at(uid);
  EXPECT_GT(before.samples, 0);
  EXPECT_EQ(before.peak.memory, kGibibyte);
  EXPECT_EQ(before.gpu.peak, MilliGpu(50));
  EXPECT_EQ(before.gpu.peak_memory, kMebibyte * 9000);
  Sample sample;
  sample[Sample::kCpu] = sample[Sample::kMemory] = 1;
  ASSERT_TRUE(history.add(Millis(), {{{Subject{uid, "default/notebook"}, sample}}}));
  EXPECT_EQ(ValueOf(history.recent_past()).at(uid).samples, before.samples + 1);
}

TEST_P(Released, LearntMix) {
  const std::string text = json_of("configmap-mix.json")["data"]["mix.json"].text();
  const LearnedWorkload learned = ValueOf(decode_mix(text));
  EXPECT_TRUE(
      learned.mix.contains({.cpu = MilliCpu(1000), .gpu = {1, MilliGpu(250)}, .models = {"T4"}}));
  EXPECT_THAT(LostIn(text, encode_mix(learned)), IsEmpty());
}

TEST_P(Released, Settings) {
  const std::string text = json_of("configmap-settings.json")["data"]["settings.json"].text();
  const EngineOptions settings = ValueOf(decode_settings(text));
  EXPECT_EQ(settings.seed, 7);
  EXPECT_EQ(settings.min_run_time, Millis(90'000));
  EXPECT_EQ(settings.load_rules, LoadRules());
  EXPECT_THAT(LostIn(text, encode_settings(settings)), IsEmpty());
}

TEST_P(Released, RecentUse) {
  const std::string text = json_of("configmap-use.json")["data"]["use.json"].text();
  const RecentUse use = ValueOf(decode_recent_use(text));
  EXPECT_THAT(use, ElementsAre(testing::Pair("lab", testing::Gt(0)),
                               testing::Pair("vision", testing::Gt(0))));
  EXPECT_THAT(LostIn(text, encode_recent_use(use)), IsEmpty());
}

TEST_P(Released, Journal) {
  std::istringstream lines(text_of("journal.jsonl"));
  std::string line;
  std::getline(lines, line);
  EXPECT_THAT(LostIn(line, encode_settings(ValueOf(decode_settings(line)))), IsEmpty());
  JsonDocument scratch;
  std::size_t decisions = 0;
  while (std::getline(lines, line)) {
    const JournalEntry entry = ValueOf(decode_journal_entry(line, scratch));
    EXPECT_THAT(LostIn(line, encode_journal_entry(entry)), IsEmpty());
    decisions += entry.actions.size();
  }
  EXPECT_GE(decisions, 8) << "six pods and two reservations were placed";
}

TEST_P(Released, Queue) {
  using Kind = QuotaKey::Kind;
  JsonDocument document;
  const Json selector = document.parse(R"({"matchLabels":{"team":"vision"}})").value();
  EXPECT_EQ(decode_queue(json_of("queue.json")),
            (Queue{.name = "vision",
                   .parent = "lab",
                   .guarantee = {{{Kind::kGpu}, 1000}, {{Kind::kMemory}, (kGibibyte * 2).count()}},
                   .limit = {{{Kind::kModel, "t4"}, 1000}},
                   .weight = 3,
                   .lends = false,
                   .namespaces = {"default"},
                   .namespace_selector = decode_label_selector(selector),
                   .default_for_namespaces = {"default"},
                   .min_run_time = Millis(600'000)}));
}

TEST_P(Released, Reservation) {
  const Json object = json_of("reservation.json");
  const PodObject reservation = decode_reservation(object);
  EXPECT_FALSE(object.take_problem());
  EXPECT_FALSE(reservation.finished);
  EXPECT_EQ(reservation.node_name, "mine");
  EXPECT_EQ(reservation.grants, (GpuGrants{{"main", {{TourGpu(2), MilliGpu(250), 3840}}}}));
  const Request& request = reservation.pod.request;
  EXPECT_EQ(request.cpu, MilliCpu(1000));
  EXPECT_EQ(request.gpu.each, MilliGpu(250));
  EXPECT_THAT(request.extras->uuids, ElementsAre(TourGpu(2)));
  const ReservationOwner vips{
      .labels = decode_label_selector(object["spec"]["owners"].items()[0]["labelSelector"])};
  EXPECT_EQ(reservation.pod.constraints->scheduling->reservation,
            (ReservationSpec{.owners = {vips}, .once = false}));
}

TEST_P(Released, Migration) {
  const Json object = json_of("migration.json");
  const Migration move = decode_migration(object);
  EXPECT_FALSE(object.take_problem());
  EXPECT_THAT(move.pod, testing::StartsWith("web-"));
  EXPECT_EQ(move.pod_uid, object["status"]["podUID"].text());
  EXPECT_EQ(move.node, "mine");
  EXPECT_THAT(move.gpu_uuids, ElementsAre(TourGpu(5)));
  EXPECT_EQ(move.reason, "to empty a node");
  EXPECT_EQ(move.timeout, Millis(420'000));
  EXPECT_EQ(move.phase, Migration::Phase::kSucceeded);
  EXPECT_EQ(format_timestamp(move.since), object["status"]["since"].text());
  EXPECT_EQ(move.controller, (ControllerRef{"ReplicaSet", "web"}));
  const PodObject replacement = decode_pod(json_of("pod-moved.json"));
  EXPECT_EQ(move.replacement, replacement.pod.name);
  EXPECT_EQ(move.reservation_uid, replacement.binding_record->reservation);
}

TEST_P(Released, NodeUsage) {
  const Json object = json_of("nodeusage.json");
  const NodeLoad load = decode_node_usage(object);
  EXPECT_FALSE(object.take_problem());
  EXPECT_EQ(load.of(Statistic::kP95).memory, kGibibyte);
  EXPECT_GT(load.reclaimed.batch.cpu, MilliCpu());
  const auto notebook = std::ranges::find(load.pods, uid_of("pod-share.json"), &PodLoad::uid);
  ASSERT_NE(notebook, load.pods.end());
  EXPECT_EQ(notebook->gpu.value_or(GpuUse()).peak_memory, kMebibyte * 9000);
  EXPECT_THAT(LostIn(object["status"].dump(), encode_node_usage(load)), IsEmpty());
}

TEST_P(Released, ColocationProfile) {
  ColocationProfiles rules;
  rules.profile_changed(json_of("colocationprofile.json"));
  JsonDocument document;
  const Labels nightly = decode_labels(document.parse(R"({"workload":"nightly"})").value());
  EXPECT_EQ(rules.tier_of("analytics", nightly), Tier::kMid);
  EXPECT_EQ(rules.tier_of("analytics", {}), std::nullopt);
  EXPECT_EQ(rules.tier_of("default", nightly), std::nullopt);
}

INSTANTIATE_TEST_SUITE_P(Each, Released, testing::ValuesIn(RecordedReleases()),
                         [](const auto& one) {
                           std::string version = one.param.filename();
                           std::ranges::replace(version, '.', '_');
                           return version;
                         });

}  // namespace
}  // namespace kerf::test
