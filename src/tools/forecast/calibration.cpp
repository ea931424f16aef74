#include "tools/forecast/calibration.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>
#include <vector>

#include "base/containers.h"
#include "model/job_size_class.h"

namespace kerf {
namespace {

using Fit = Calibration::Fit;
using Triple = std::array<double, 3>;

// The weights of the estimates that are tried.
constexpr auto kBlends = std::to_array<Triple>({{1, 0, 0},
                                                {0.75, 0.25, 0},
                                                {0.75, 0, 0.25},
                                                {0.5, 0.5, 0},
                                                {0.5, 0.25, 0.25},
                                                {0.5, 0, 0.5},
                                                {0.25, 0.75, 0},
                                                {0.25, 0.5, 0.25},
                                                {0.25, 0.25, 0.5},
                                                {0, 1, 0},
                                                {0, 0.5, 0.5}});

constexpr std::array kPercentiles = {0.1, 0.5, 0.9};
constexpr std::size_t kForecastsKept = 300;  // For each class.
constexpr double kWidthOfAMagnitude = 2;
constexpr int kLargestMagnitude = 4;

// What is assumed before any errors are known. It weighs as much as kWeightOfAssumption forecasts.
constexpr Fit kAssumed{{0.4, 0.3, 0.3}, {-1.1, -0.1, 0.8}};
constexpr Fit kAssumedIfDeclared{{1, 0, 0}, {-0.4, 0, 0.15}};
constexpr double kWeightOfAssumption = 25;
constexpr std::size_t kFewestForecasts = 10;
// Past errors come from a few backlogs, so the errors of the next backlog spread wider than they
// do.
constexpr double kWidening = 1.17;

double pinball(double error, double percentile) {
  return error * (error > 0 ? percentile : percentile - 1);
}

Triple logs_of(const WaitEstimate& estimate) {
  return {on_log_scale(estimate.simulated), on_log_scale(estimate.by_rate),
          on_log_scale(estimate.by_recent_waits)};
}

double blend(const Triple& logs, const Triple& weights) {
  return std::inner_product(logs.begin(), logs.end(), weights.begin(), 0.0);
}

Fit best_fit_to(std::span<const PastForecast> past) {
  std::vector<std::pair<double, Triple>> logs;
  for (const auto& [estimate, waited] : past) {
    logs.emplace_back(on_log_scale(waited), logs_of(estimate));
  }
  Fit best;
  double least_loss = std::numeric_limits<double>::infinity();
  std::vector<double> errors;
  for (const Triple& weights : kBlends) {
    errors.clear();
    for (const auto& [waited, estimates] : logs) {
      errors.push_back(waited - blend(estimates, weights));
    }
    std::ranges::sort(errors);
    Fit fit{weights};
    double loss = 0;
    for (std::size_t i = 0; i < kPercentiles.size(); ++i) {
      fit.errors[i] =
          errors[static_cast<std::size_t>(kPercentiles[i] * static_cast<double>(errors.size()))];
      for (const double error : errors) loss += pinball(error - fit.errors[i], kPercentiles[i]);
    }
    if (loss >= least_loss) continue;
    least_loss = loss;
    best = fit;
  }
  return best;
}

Fit fit_for(const ForecastHistory& history, const ForecastClass& forecast_class) {
  const Fit& assumed = forecast_class.is_declared ? kAssumedIfDeclared : kAssumed;
  const std::vector<PastForecast>* past = find_or_null(history.past_forecasts, forecast_class);
  if (past == nullptr || past->size() < kFewestForecasts) return assumed;
  Fit fit = best_fit_to(*past);
  const double trust =
      1 - (kWeightOfAssumption / (kWeightOfAssumption + static_cast<double>(past->size())));
  for (std::size_t i = 0; i < kPercentiles.size(); ++i) {
    fit.errors[i] = std::lerp(assumed.errors[i], fit.errors[i], trust);
  }
  auto& [low, middle, high] = fit.errors;
  low = std::lerp(middle, low, kWidening);
  high = std::lerp(middle, high, kWidening);
  return fit;
}

}  // namespace

double on_log_scale(Millis wait) { return std::log1p(static_cast<double>(wait.count()) / 60'000); }

Millis from_log_scale(double value) {
  constexpr double kLargest = 14;  // Over two years.
  return Millis(1000) * std::llround(60 * std::expm1(std::clamp(value, 0.0, kLargest)));
}

double pinball_loss(const WaitRange& range, Millis waited) {
  const std::array forecasts = {range.p10, range.p50, range.p90};
  double loss = 0;
  for (std::size_t i = 0; i < kPercentiles.size(); ++i) {
    loss += pinball(on_log_scale(waited) - on_log_scale(forecasts[i]), kPercentiles[i]);
  }
  return loss / kPercentiles.size();
}

ForecastClass class_of_forecast(MilliGpu gpus, const WaitEstimate& estimate, bool is_declared) {
  const auto magnitude = static_cast<int>(
      blend(logs_of(estimate), is_declared ? Triple{1, 0, 0} : Triple{0.5, 0.5, 0}) /
      kWidthOfAMagnitude);
  return {job_size_class(gpus), std::min(magnitude, kLargestMagnitude), is_declared};
}

WaitRange Calibration::range_for(const ForecastHistory& history,
                                 const ForecastClass& forecast_class,
                                 const WaitEstimate& estimate) {
  const auto [entry, is_new] = fits_.try_emplace(forecast_class);
  if (is_new) entry->second = fit_for(history, forecast_class);
  const auto& [weights, errors] = entry->second;
  const double middle = blend(logs_of(estimate), weights);
  return {from_log_scale(middle + errors[0]), from_log_scale(middle + errors[1]),
          from_log_scale(middle + errors[2])};
}

void Calibration::learn(ForecastHistory& history, const ForecastClass& forecast_class,
                        PastForecast forecast) {
  // The history has to fit in a ConfigMap, so past this total each class keeps fewer.
  constexpr std::size_t kMaxInAll = 6000;
  std::vector<PastForecast>& past = history.past_forecasts[forecast_class];
  past.push_back(forecast);
  const std::size_t most = std::min(kForecastsKept, kMaxInAll / history.past_forecasts.size());
  for (auto& [other_class, other] : history.past_forecasts) {
    if (other.size() > most) {
      other.erase(other.begin(), other.end() - static_cast<std::ptrdiff_t>(most));
    }
  }
  fits_.erase(forecast_class);
}

}  // namespace kerf
