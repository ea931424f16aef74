#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <prometheus/metric_family.h>

namespace kerf {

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

// One page of metrics, written afresh from a program's own state.
class Metrics {
 public:
  using Labels = std::vector<prometheus::ClientMetric::Label>;

  void gauge(const std::string& name, const char* help, double value, Labels labels = {});
  void counter(const std::string& name, const char* help, double value, Labels labels = {});
  void histogram(const std::string& name, const char* help, const Histogram& values);

  // In Prometheus' text format.
  std::string text() const;

 private:
  prometheus::ClientMetric& add(const std::string& name, const char* help,
                                prometheus::MetricType type, Labels labels);

  std::map<std::string, prometheus::MetricFamily> families_;
};

}  // namespace kerf
