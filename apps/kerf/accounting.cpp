#include "tools/operate/accounting.h"

#include <memory>
#include <string>

#include <fmt/format.h>

#include "base/clock.h"
#include "base/containers.h"
#include "base/text.h"
#include "kerf/cluster_flags.h"
#include "kerf/cluster_source.h"
#include "kerf/commands.h"
#include "kerf/sharing_flags.h"

namespace kerf {
namespace {

class Accounting final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.group("Report");
    flags.text("--prometheus", "ADDRESS", prometheus_,
               "The Prometheus that scrapes the scheduler, as a URL, or as NAMESPACE/SERVICE:PORT "
               "to reach it through the API server.");
    flags.text("--from", "TIME", from_,
               "The start of the period, such as 2027-01-01, 2027-01-01T08:00:00Z or -24h.");
    flags.text("--to", "TIME", to_, "The end of the period.");
    flags.text(
        "--by", "KEY,...", keys_,
        "One row for each queue, namespace, workload or model, or for each combination of those.");
    flags.text("-n,--namespace", "NAME", query_.name_space,
               "Count only the pods of this namespace. By default, those of all.");
    cluster_.declare(flags);
    output_.declare(flags);
    flags.example("Report each queue's GPU-hours of the last 30 days.",
                  "kerf accounting --prometheus monitoring/prometheus:9090");
    flags.example("Write the bill for January, by queue and GPU model.",
                  "kerf accounting --prometheus http://localhost:9090 --from 2027-01-01 --to "
                  "2027-02-01 --by queue,model -o csv");
  }

  Result<> run() override {
    KERF_TRY(read_query());
    if (prometheus_.starts_with("http://") || prometheus_.starts_with("https://")) {
      ApiClient api(ClusterAccess{
          .endpoint = {.url = prometheus_.substr(0, prometheus_.find_last_not_of('/') + 1)}});
      return report(api, "");
    }
    const std::vector<std::string> parts = split_list(prometheus_, '/');
    if (parts.size() != 2) {
      return bad_input(
          "give --prometheus, as a URL or as NAMESPACE/SERVICE:PORT. It stores the records.");
    }
    ApiClient api(KERF_TRY(cluster_.access()));
    return report(api, path_in_namespace(parts[0], "services", parts[1]) + "/proxy");
  }

 private:
  Result<> report(ApiClient& api, const std::string& prefix) const {
    return output_.print(KERF_TRY(account_for(api, prefix, query_)));
  }

  Result<> read_query() {
    constexpr Millis kLongestPeriod{3660LL * 86'400'000};
    const Millis now = wall_now();
    query_.from = KERF_TRY(parse_time_flag("--from", from_, now));
    query_.to = std::min(KERF_TRY(parse_time_flag("--to", to_, now)), now);
    if (query_.from >= query_.to) {
      return bad_input("--from should be in the past, and before --to.");
    }
    if (query_.to - query_.from > kLongestPeriod) {
      return bad_input("the period is longer than the limit of ten years.");
    }
    for (const std::string& key : split_list(keys_, ',')) {
      if (!contains(kAccountingKeys, key)) {
        return bad_input("--by has {}, but takes {}.", in_quotes(key),
                         fmt::join(kAccountingKeys, ", "));
      }
      if (!contains(query_.keys, key)) query_.keys.push_back(key);
    }
    return {};
  }

  std::string prometheus_;
  std::string from_ = "-720h";
  std::string to_ = "now";
  std::string keys_ = "queue";
  AccountingQuery query_;
  ClusterFlags cluster_;
  OutputFlags output_;
};

}  // namespace

std::unique_ptr<Command> make_accounting_command() { return std::make_unique<Accounting>(); }

}  // namespace kerf
