#include "tools/operate/accounting.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <optional>
#include <utility>

#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include "base/containers.h"
#include "base/text.h"
#include "k8s/fields/timestamp.h"
#include "k8s/json/json.h"

namespace kerf {
namespace {

// Each query covers at most this long, which bounds Prometheus' work and the size of its answer.
constexpr Millis kLongestQuery{86'400'000};
// A pod that ran into the period's last seconds may be scraped only after the period.
constexpr Millis kMargin{900'000};

struct Account {
  std::map<std::string, std::string> names;  // By key, all but the model.
  std::map<std::string, double> gpus_by_model;
  std::string reservation;  // The UID of the one that the pod has taken.
  double taken = 0;  // The GPU-seconds that pods held within this reservation and the period.
  double start = 0;  // In seconds, as are the next two.
  double end = 0;
  double lost = 0;
  double busy_sum = 0;  // The sum and the number of the samples of its use within the period.
  double busy_samples = 0;
};

struct Totals {
  double held = 0;  // In GPU-seconds, as are the next three.
  double measured = 0;
  double used = 0;
  double lost = 0;
  std::size_t pods = 0;
};

double in_hours(double seconds) { return seconds / 3600; }

double number_in(const Json& value) {
  double number = 0;
  if (!absl::SimpleAtod(value.text(), &number) || !std::isfinite(number)) {
    value.reject_value("which is not a number.");
  }
  return number;
}

class RecordReader {
 public:
  RecordReader(ApiClient& api, const std::string& prefix) : api_(&api), prefix_(&prefix) {}

  Result<std::map<std::string, Account>> read(Millis from, Millis to) {
    const Millis last = std::min(to + kMargin, api_->now());
    KERF_TRY(for_each(
        "max by (uid, queue, pod_namespace, kind, workload, start, model, gpus, reservation) "
        "(max_over_time(kerf_allocation_until_seconds[{}ms]))",
        from, last, add_held));
    KERF_TRY(for_each("max by (uid) (max_over_time(kerf_allocation_lost_seconds[{}ms]))", from,
                      last, [](Account& pod, const Json& /*labels*/, double value) {
                        pod.lost = std::max(pod.lost, value);
                      }));
    KERF_TRY(for_each(
        "sum by (uid) (sum_over_time(kerf_allocation_busy_gpus[{}ms]))", from, to,
        [](Account& pod, const Json& /*labels*/, double value) { pod.busy_sum += value; }));
    KERF_TRY(for_each(
        "sum by (uid) (count_over_time(kerf_allocation_busy_gpus[{}ms]))", from, to,
        [](Account& pod, const Json& /*labels*/, double value) { pod.busy_samples += value; }));
    return std::exchange(pods_, {});
  }

  // Prometheus has no sample in the period before this time.
  Millis empty_until() const { return empty_until_; }

 private:
  using Take = std::function<void(Account&, const Json& labels, double value)>;

  // If a pod's labels have changed, as when its queue was created, the latest count.
  static void add_held(Account& pod, const Json& labels, double until) {
    pod.gpus_by_model[labels["model"].text()] = number_in(labels["gpus"]);
    if (until < pod.end) return;
    pod.start = number_in(labels["start"]);
    pod.end = until;
    pod.reservation = labels["reservation"].text();
    pod.names = {{"queue", labels["queue"].text()},
                 {"namespace", labels["pod_namespace"].text()},
                 {"workload", fmt::format("{}/{}/{}", labels["pod_namespace"].text(),
                                          labels["kind"].text(), labels["workload"].text())}};
  }

  Result<> for_each(fmt::format_string<std::int64_t> expression, Millis from, Millis to,
                    const Take& take) {
    for (Millis end; from < to; from = end) {
      end = std::min(from + kLongestQuery, to);
      const HttpResponse response = api_->read(
          {.path = fmt::format("{}/api/v1/query?time={:.3f}&query={}", *prefix_, in_seconds(end),
                               url_escape(fmt::format(expression, (end - from).count()))),
           .timeout = Millis(120'000)});
      JsonDocument document;
      const auto answer = document.parse(response.body);
      if (answer && (*answer)["error"].exists()) {
        return failed("Prometheus refuses the query: {}", printable((*answer)["error"].text()));
      }
      if (!response.ok()) return failed("cannot query Prometheus: {}", describe_failure(response));
      if (!answer || (*answer)["status"].text() != "success") {
        return failed("--prometheus names a server that does not answer as Prometheus does.");
      }
      for (const Json& series : (*answer)["data"]["result"].items()) {
        const auto sample = series["value"].items();
        if (sample.size() == 2) {
          take(pods_[series["metric"]["uid"].text()], series["metric"], number_in(sample[1]));
        }
      }
      if (pods_.empty()) empty_until_ = std::max(empty_until_, end);
      if (const auto problem = answer->take_problem()) {
        return failed("cannot read Prometheus' answer: {}", problem->message);
      }
    }
    return {};
  }

  ApiClient* api_;
  const std::string* prefix_;
  std::map<std::string, Account> pods_;  // By UID.
  Millis empty_until_;
};

using Rows = std::map<std::vector<std::string>, Totals>;

double total_gpus_of(const Account& pod) {
  double total = 0;
  for (const auto& [model, gpus] : pod.gpus_by_model) total += gpus;
  return total;
}

// A reservation is charged only for the room that no pod has taken.
void note_taken_room(std::map<std::string, Account>& pods, const AccountingQuery& query) {
  for (const auto& [uid, pod] : pods) {
    Account* reservation = find_or_null(pods, pod.reservation);
    if (reservation == nullptr) continue;
    const double seconds = std::min({pod.end, reservation->end, in_seconds(query.to)}) -
                           std::max({pod.start, reservation->start, in_seconds(query.from)});
    reservation->taken += std::max(seconds, 0.0) * total_gpus_of(pod);
  }
}

// A pod's lost work counts in the period in which it ended.
void add_pod(const Account& pod, const AccountingQuery& query, Rows& rows, Totals& all) {
  const double seconds =
      std::min(pod.end, in_seconds(query.to)) - std::max(pod.start, in_seconds(query.from));
  if (seconds <= 0 ||
      (!query.name_space.empty() && pod.names.at("namespace") != query.name_space)) {
    return;
  }
  const double total_gpus = total_gpus_of(pod);
  const double untaken = total_gpus > 0 ? std::max(seconds - (pod.taken / total_gpus), 0.0) : 0;
  const Totals* counted_in = nullptr;
  for (const auto& [model, gpus] : pod.gpus_by_model) {
    std::vector<std::string> names;
    names.reserve(query.keys.size());
    for (const std::string& key : query.keys) {
      names.push_back(key == "model" ? model : pod.names.at(key));
    }
    Totals& row = rows[names];
    if (std::exchange(counted_in, &row) != &row) ++row.pods;
    for (Totals* totals : {&row, &all}) {
      totals->held += gpus * untaken;
      if (pod.end <= in_seconds(query.to)) totals->lost += gpus * pod.lost;
      if (pod.busy_samples == 0 || total_gpus == 0) continue;
      totals->measured += gpus * seconds;
      totals->used += pod.busy_sum / pod.busy_samples * gpus / total_gpus * seconds;
    }
  }
  ++all.pods;
}

}  // namespace

Result<CommandOutput> account_for(ApiClient& prometheus, const std::string& prefix,
                                  const AccountingQuery& query) {
  RecordReader reader(prometheus, prefix);
  std::map<std::string, Account> pods = KERF_TRY(reader.read(query.from, query.to));
  note_taken_room(pods, query);
  Rows rows;
  Totals all;
  for (const auto& [uid, pod] : pods) add_pod(pod, query, rows, all);
  CommandOutput output{.kind = "accounting"};
  output.figures_are_totals = true;
  std::vector<std::string> columns = query.keys;
  columns.insert(columns.end(), {"pods", "held_gpu_hours", "used_gpu_hours", "lost_gpu_hours",
                                 "measured_gpu_hours"});
  CommandOutput::Table& table = output.add_table("accounts", "GPU-hours", std::move(columns));
  table.columns_only_for_programs = 1;
  std::vector<std::pair<std::vector<std::string>, Totals>> largest_first(rows.begin(), rows.end());
  std::ranges::stable_sort(largest_first, std::greater(),
                           [](const auto& row) { return row.second.held; });
  for (const auto& [names, totals] : largest_first) {
    std::vector<Cell>& row = table.rows.emplace_back(names.begin(), names.end());
    row.insert(row.end(), {totals.pods, in_hours(totals.held),
                           totals.measured > 0 ? Cell(in_hours(totals.used)) : Cell(),
                           in_hours(totals.lost), in_hours(totals.measured)});
  }
  output.figures = {
      {"from", format_timestamp(query.from)}, {"to", format_timestamp(query.to)},
      {"held_gpu_hours", in_hours(all.held)}, {"used_gpu_hours", in_hours(all.used)},
      {"lost_gpu_hours", in_hours(all.lost)}, {"measured_gpu_hours", in_hours(all.measured)}};
  output.summary.push_back(
      fmt::format("From {} to {}, {} held {:.1f} GPU-hours, and lost {:.1f} to preemption.",
                  format_timestamp(query.from), format_timestamp(query.to),
                  count_of(all.pods, "pod"), all.held / 3600, all.lost / 3600));
  if (pods.empty()) {
    output.summary.emplace_back(
        "Prometheus has no records of this period. Check that the scheduler runs with "
        "--accounting, "
        "that Prometheus scrapes it, and how long Prometheus keeps its data.");
  } else if (reader.empty_until() > query.from) {
    output.summary.push_back(
        fmt::format("Prometheus has no records from before {}. If pods ran then, they are missing.",
                    format_timestamp(reader.empty_until())));
  }
  if (all.measured < all.held) {
    output.summary.push_back(
        fmt::format("The agents measured the use of {:.0f}% of those GPU-hours.",
                    100 * all.measured / all.held));
  }
  return output;
}

}  // namespace kerf
