#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <prometheus/metric_family.h>

namespace kerf {

// The counts of a Prometheus histogram. A program keeps it between scrapes, and passes it to
// Metrics::histogram().
class Histogram {
 public:
  explicit Histogram(std::vector<double> upper_bounds)
      : upper_bounds_(std::move(upper_bounds)), counts_(upper_bounds_.size() + 1) {}

  void observe(double value);

 private:
  friend class Metrics;

  std::vector<double> upper_bounds_;
  std::vector<std::uint64_t> counts_;
  double sum_ = 0;
};

// Builds one page of Prometheus metrics. There is no registry: a program fills a new Metrics from
// its own state each time.
class Metrics {
 public:
  using Labels = std::vector<prometheus::ClientMetric::Label>;

  void gauge(const std::string& name, const char* help, double value, Labels labels = {});
  void counter(const std::string& name, const char* help, double value, Labels labels = {});
  void histogram(const std::string& name, const char* help, const Histogram& values);

  // Returns the page in Prometheus' text format.
  std::string text() const;

 private:
  prometheus::ClientMetric& add(const std::string& name, const char* help,
                                prometheus::MetricType type, Labels labels);

  std::map<std::string, prometheus::MetricFamily> families_;
};

}  // namespace kerf
