#include "node/usage/cgroups.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "node/usage/kernel_files.h"

namespace kerf {
namespace {

constexpr std::int64_t kPeriodMicros = 100'000;
constexpr std::array<const char*, 3> kPressures = {"cpu", "memory", "io"};

std::vector<std::string> folders_in(const std::string& path) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(path, error);
       !error && entry != std::filesystem::directory_iterator(); entry.increment(error)) {
    if (std::error_code ignored; entry->is_directory(ignored)) {
      names.push_back(entry->path().filename());
    }
  }
  return names;
}

// Reads a pressure (PSI) file. Its first line gives the time in which some tasks were stalled.
std::optional<std::int64_t> stalled_micros_in(const std::string& path) {
  const std::string text = read_kernel_file(path);
  const std::size_t total = text.find("total=");
  return total != std::string::npos ? number_after(std::string_view(text).substr(total), "total=")
                                    : std::nullopt;
}

// Writes `text` unless the file already holds it. Returns false if the write fails.
bool write_if_different(const std::string& path, const std::string& text) {
  return trimmed(read_kernel_file(path)) == text || write_kernel_file(path, text);
}

}  // namespace

std::string pod_uid_in(std::string_view path) {
  // A static pod's UID has no dashes. In other UIDs, systemd replaces the dashes by underscores.
  constexpr std::size_t kShortestUid = 32;
  for (std::size_t at = path.find("pod"); at != std::string_view::npos;
       at = path.find("pod", at + 1)) {
    std::string uid;
    for (const char c : path.substr(at + 3)) {
      if (!absl::ascii_isxdigit(static_cast<unsigned char>(c)) && c != '-' && c != '_') break;
      uid += c == '_' ? '-' : c;
    }
    if (uid.size() >= kShortestUid) return uid;
  }
  return "";
}

Cgroups::Cgroups(std::string root)
    : root_(std::move(root)), is_unified_(path_exists(root_ + "/cgroup.controllers")) {}

std::string Cgroups::folder(std::string_view controller, const std::string& cgroup) const {
  return is_unified_ ? root_ + cgroup : fmt::format("{}/{}{}", root_, controller, cgroup);
}

void Cgroups::find_pods_under(const std::string& cgroup, int depth,
                              std::map<std::string, std::string>& pods) const {
  constexpr int kMaxDepth = 5;
  for (const std::string& name : folders_in(folder("memory", cgroup))) {
    std::string path = fmt::format("{}/{}", cgroup, name);
    const bool is_under_kubepods = path.find("kubepods") != std::string::npos;
    if (const std::string uid = is_under_kubepods ? pod_uid_in(name) : ""; !uid.empty()) {
      pods[uid] = std::move(path);
    } else if (depth < kMaxDepth && (is_under_kubepods || depth == 0)) {
      // The kubelet's --cgroup-root may put kubepods one level down.
      find_pods_under(path, depth + 1, pods);
    }
  }
}

std::map<std::string, std::string> Cgroups::find_pods() const {
  std::map<std::string, std::string> pods;
  find_pods_under("", 0, pods);
  return pods;
}

std::optional<std::string> Cgroups::find_container(const std::string& pod,
                                                   const std::string& id) const {
  for (const std::string& name : folders_in(folder("memory", pod))) {
    // The cgroup of CRI-O's container monitor also has the container's id in its name.
    if (name.find(id) != std::string::npos && name.find("conmon") == std::string::npos) {
      return fmt::format("{}/{}", pod, name);
    }
  }
  return std::nullopt;
}

std::optional<Counters> Cgroups::read_cpu(const std::string& cgroup) const {
  const std::string statistics = read_kernel_file(folder("cpu", cgroup) + "/cpu.stat");
  const auto used =
      is_unified_ ? number_after(statistics, "usage_usec ")
                  : number_after(read_kernel_file(folder("cpuacct", cgroup) + "/cpuacct.usage"));
  if (!used) return std::nullopt;
  return Counters{steady_now(),
                  is_unified_ ? *used : *used / 1000,
                  {},
                  number_after(statistics, "nr_periods "),
                  number_after(statistics, "nr_throttled ")};
}

std::optional<Counters> Cgroups::read(const std::string& cgroup) const {
  std::optional<Counters> counters = read_cpu(cgroup);
  const std::string memory = folder("memory", cgroup);
  const auto used = number_after(
      read_kernel_file(memory + (is_unified_ ? "/memory.current" : "/memory.usage_in_bytes")));
  if (!counters || !used) return std::nullopt;
  const auto cache = number_after(read_kernel_file(memory + "/memory.stat"),
                                  is_unified_ ? "inactive_file " : "total_inactive_file ");
  counters->memory = Bytes(std::max<std::int64_t>(*used - cache.value_or(0), 0));
  // On cgroup v1, systemd also mounts a v2 hierarchy named "unified", which has only the pressure
  // files.
  for (std::size_t i = 0; i < kPressures.size(); ++i) {
    counters->stalled_micros[i] =
        stalled_micros_in(fmt::format("{}/{}.pressure", folder("unified", cgroup), kPressures[i]));
  }
  return counters;
}

int Cgroups::count_cpus(const std::string& cgroup) const {
  const std::string list = read_kernel_file(
      folder("cpuset", cgroup) + (is_unified_ ? "/cpuset.cpus.effective" : "/cpuset.cpus"));
  std::int64_t count = 0;
  for (const std::string& range : split_list(list, ',')) {
    count += number_after(range.substr(range.find('-') + 1)).value_or(0) -
             number_after(range).value_or(0) + 1;
  }
  return static_cast<int>(count);
}

bool Cgroups::limit_cpu(const std::string& cgroup, MilliCpu limit) const {
  const std::string base = folder("cpu", cgroup);
  const std::int64_t period =
      is_unified_
          ? kPeriodMicros
          : number_after(read_kernel_file(base + "/cpu.cfs_period_us")).value_or(kPeriodMicros);
  // The kernel rejects a quota of less than a millisecond.
  const std::string quota =
      std::to_string(std::max<std::int64_t>(limit.count() * period / 1000, 1000));
  if (is_unified_) {
    return write_if_different(base + "/cpu.max",
                              fmt::format("{} {}", limit > MilliCpu() ? quota : "max", period));
  }
  return write_if_different(base + "/cpu.cfs_quota_us", limit > MilliCpu() ? quota : "-1");
}

bool Cgroups::limit_memory(const std::string& cgroup, Bytes limit) const {
  const std::int64_t page = sysconf(_SC_PAGESIZE);
  return write_if_different(
      folder("memory", cgroup) + (is_unified_ ? "/memory.max" : "/memory.limit_in_bytes"),
      std::to_string(std::max(limit.count() / page, std::int64_t{1}) * page));
}

std::optional<NodeCounters> read_node(const std::string& proc) {
  const std::string statistics = read_file(proc + "/stat").value_or("");
  const Millis read_at = steady_now();
  const std::vector<std::string> ticks =
      split_list(statistics.substr(0, statistics.find('\n')), ' ');
  const std::string memory = read_kernel_file(proc + "/meminfo");
  const auto total = number_after(memory, "MemTotal:");
  const auto available = number_after(memory, "MemAvailable:");
  if (ticks.size() < 8 || !total || !available) return std::nullopt;
  const auto micros_in = [&ticks](std::initializer_list<std::size_t> fields) {
    std::int64_t sum = 0;
    for (const std::size_t field : fields) sum += number_after(ticks[field]).value_or(0);
    return sum * (1'000'000 / sysconf(_SC_CLK_TCK));
  };
  // Busy time is the sum of user, nice, system, irq and softirq.
  NodeCounters node{{read_at, micros_in({1, 2, 3, 6, 7}), Bytes(1024 * (*total - *available))},
                    Bytes(1024 * *total)};
  node.counters.idle_micros = micros_in({4, 5});  // The sum of idle and iowait.
  for (const std::string& line : split_list(statistics, '\n')) {
    if (line.starts_with("cpu") && !line.starts_with("cpu ")) ++node.counters.cpus;
  }
  for (std::size_t i = 0; i < kPressures.size(); ++i) {
    node.counters.stalled_micros[i] =
        stalled_micros_in(fmt::format("{}/pressure/{}", proc, kPressures[i]));
  }
  return node;
}

}  // namespace kerf
