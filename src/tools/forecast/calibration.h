#pragma once

#include <array>
#include <map>

#include "model/forecast.h"

namespace kerf {

// Forecasts are made and scored on the scale log(1 + minutes), on which an error of a given factor
// counts the same for a long wait as for a short one.
double on_log_scale(Millis wait);
Millis from_log_scale(double value);

// The mean pinball loss of the range's three percentiles on that scale. It is zero for an exact
// forecast, and on average it is least for the true percentiles.
double pinball_loss(const WaitRange& range, Millis waited);

ForecastClass class_of_forecast(MilliGpu gpus, const WaitEstimate& estimate, bool is_declared);

// Turns estimates into ranges, going by the errors of past forecasts of the same class. It blends
// the three estimates in the proportion that has erred least, and adds that blend's past errors at
// each percentile.
class Calibration {
 public:
  WaitRange range_for(const ForecastHistory& history, const ForecastClass& forecast_class,
                      const WaitEstimate& estimate);

  // Adds a forecast whose job has started to the history.
  void learn(ForecastHistory& history, const ForecastClass& forecast_class, PastForecast forecast);

  // All of these are on the log scale.
  struct Fit {
    std::array<double, 3> weights{};  // In the order of WaitEstimate's members.
    std::array<double, 3> errors{};   // At each percentile.
  };

 private:
  std::map<ForecastClass, Fit> fits_;  // A cache, for one history.
};

}  // namespace kerf
