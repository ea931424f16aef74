#include "k8s/objects/mix_codec.h"

#include <algorithm>

#include "base/json_output.h"
#include "k8s/json/json.h"
#include "model/limits.h"

namespace kerf {
namespace {

constexpr std::size_t kMaxRequestsKept = 2000;
constexpr std::size_t kMaxMixBytes = 512 << 10;  // A ConfigMap holds 1 MiB.

std::string encode_request(const Request& request, std::int64_t weight) {
  JsonValue entry = {{"weight", weight}};
  const auto add = [&entry]<typename T>(const char* key, const T& value) {
    if (value != T()) entry[key] = value;
  };
  add("cpuMilli", request.cpu.count());
  add("memoryBytes", request.memory.count());
  add("gpus", request.gpu.count);
  add("gpuMilli", request.gpu.each.count());
  add("gpuMemoryBytes", request.gpu.memory.count());
  add("gpuMemoryMilli", request.gpu.memory_part.count());
  add("models", request.models);
  add("pool", request.pool.stored_form());
  add("minMemoryBytes", request.extras->min_memory.count());
  add("nameFragments", request.extras->name_fragments);
  add("bannedNameFragments", request.extras->banned_name_fragments);
  add("modelNames", request.extras->model_names);
  add("isolated", request.is_isolated());
  return to_json_text(entry);
}

Request decode_request(const Json& entry) {
  const auto gpus = static_cast<int>(entry["gpus"].integer(0, kMaxGpusPerPod));
  const MilliGpu each(entry["gpuMilli"].integer(0, kWholeGpu.count()));
  if ((gpus == 0) != (each == MilliGpu())) entry["gpuMilli"].reject("does not go with gpus.");
  return {.cpu = MilliCpu(entry["cpuMilli"].integer(0, kMaxCpu.count())),
          .memory = Bytes(entry["memoryBytes"].integer(0, kMaxMemory.count())),
          .gpu = {gpus, each,
                  Bytes(entry["gpuMemoryBytes"].integer(0, (kMebibyte * kMaxGpuMebibytes).count())),
                  MilliGpu(entry["gpuMemoryMilli"].integer(0, kWholeGpu.count()))},
          .models = entry["models"].texts(),
          .pool = GpuPool::from_stored_form(entry["pool"].text()),
          .extras =
              Shared(GpuExtras{Bytes(entry["minMemoryBytes"].integer(0, kMaxMemory.count())),
                               entry["nameFragments"].texts(),
                               entry["bannedNameFragments"].texts(),
                               {},
                               {},
                               entry["modelNames"].texts(),
                               {},
                               entry["isolated"].boolean() ? Isolation::kMig : Isolation::kNone})};
}

}  // namespace

std::string encode_mix(const LearnedWorkload& learned) {
  std::vector<const WorkloadMix::value_type*> heaviest;
  for (const auto& entry : learned.mix) heaviest.push_back(&entry);
  std::ranges::stable_sort(heaviest, std::greater(), &WorkloadMix::value_type::second);
  heaviest.resize(std::min(heaviest.size(), kMaxRequestsKept));
  std::string lines;
  for (const auto* entry : heaviest) {
    const std::string line = encode_request(entry->first, entry->second);
    if (lines.size() + line.size() <= kMaxMixBytes) lines += (lines.empty() ? "\n" : ",\n") + line;
  }
  JsonValue root = {{"version", 1}};
  if (learned.pods_seen) {
    root["podsSeen"] = *learned.pods_seen;
    root["placedNow"] = learned.placed_now.count();
    root["placedLately"] = learned.placed_recently.count();
    root["leftLately"] = learned.left_recently.count();
  }
  root["requests"] = JsonValue::array();
  // The stored format has one request on each line, so the lines go in before the closing "]}".
  std::string text = to_json_text(root);
  return text.insert(text.size() - 2, lines) + '\n';
}

Result<LearnedWorkload> decode_mix(const std::string& text) {
  JsonDocument document;
  const auto root = document.parse(text);
  if (!root) return bad_input("line {}: {}", root.error().line, root.error().cause);
  if ((*root)["version"].text() != "1") (*root)["version"].reject("should be 1.");
  const auto number = [&root](std::string_view key) { return (*root)[key].integer(0, 1LL << 52); };
  LearnedWorkload learned{{},
                          {},
                          MilliGpu(number("placedNow")),
                          MilliGpu(number("placedLately")),
                          MilliGpu(number("leftLately"))};
  if ((*root)["podsSeen"].exists()) learned.pods_seen = number("podsSeen");
  for (const Json& entry : (*root)["requests"].items()) {
    learned.mix[decode_request(entry)] +=
        std::max<std::int64_t>(entry["weight"].integer(1, 1LL << 32), 1);
  }
  if (const auto problem = root->take_problem()) return bad_input("{}", problem->message);
  return learned;
}

}  // namespace kerf
