#include "infra/metrics/metrics.h"

#include <algorithm>
#include <limits>

#include <prometheus/text_serializer.h>

namespace kerf {

void Histogram::observe(double value) {
  const auto bucket = std::ranges::lower_bound(upper_bounds_, value) - upper_bounds_.begin();
  ++counts_[static_cast<std::size_t>(bucket)];
  sum_ += value;
}

prometheus::ClientMetric& Metrics::add(const std::string& name, const char* help,
                                       prometheus::MetricType type, Labels labels) {
  prometheus::MetricFamily& family = families_[name];
  family.name = name;
  family.help = help;
  family.type = type;
  return family.metric.emplace_back(prometheus::ClientMetric{.label = std::move(labels)});
}

void Metrics::gauge(const std::string& name, const char* help, double value, Labels labels) {
  add(name, help, prometheus::MetricType::Gauge, std::move(labels)).gauge.value = value;
}

void Metrics::counter(const std::string& name, const char* help, double value, Labels labels) {
  add(name, help, prometheus::MetricType::Counter, std::move(labels)).counter.value = value;
}

void Metrics::histogram(const std::string& name, const char* help, const Histogram& values) {
  auto& histogram = add(name, help, prometheus::MetricType::Histogram, {}).histogram;
  histogram.sample_sum = values.sum_;
  for (std::size_t i = 0; i < values.counts_.size(); ++i) {
    histogram.sample_count += values.counts_[i];
    histogram.bucket.push_back(
        {histogram.sample_count, i < values.upper_bounds_.size()
                                     ? values.upper_bounds_[i]
                                     : std::numeric_limits<double>::infinity()});
  }
}

std::string Metrics::text() const {
  std::vector<prometheus::MetricFamily> families;
  families.reserve(families_.size());
  for (const auto& [name, family] : families_) families.push_back(family);
  return prometheus::TextSerializer().Serialize(families);
}

}  // namespace kerf
