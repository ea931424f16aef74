#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include "sim/report/assets.h"
#include "sim/report/page.h"
#include "sim/report/page_data.h"
#include "sim/report/report.h"

namespace kerf {
namespace {

constexpr std::string_view kPage = R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'">
<title>{}</title>
<style>{}</style>
</head>
<body>
<noscript><p>The plots need JavaScript. These are the figures.</p><pre>{}</pre></noscript>
<script type="application/json" id="data">{}</script>
<script>{}</script>
</body>
</html>
)";

}  // namespace

std::string page_of(std::string_view title, const std::string& table, const std::string& json) {
  // Escaping every "<" keeps a name in the user's input from closing the element around it.
  return fmt::format(kPage, title, report_styles(),
                     absl::StrReplaceAll(table, {{"&", "&amp;"}, {"<", "&lt;"}}),
                     absl::StrReplaceAll(json, {{"<", "\\u003c"}}), report_script());
}

std::string results_as_html(const Experiment& experiment, std::span<const RunResult> runs) {
  return page_of("Kerf simulation report", results_as_table(experiment, runs),
                 page_data(experiment, runs));
}

}  // namespace kerf
