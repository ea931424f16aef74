#include "scheduler/dra/cel/quantity.h"

#include <algorithm>
#include <limits>
#include <string>

#include "base/quantity.h"
#include "base/text.h"
#include "scheduler/dra/cel/budget.h"
#include "scheduler/dra/cel/numbers.h"

namespace kerf::cel {
namespace {

constexpr WideInt ten_to(int power) {
  WideInt result = 1;
  for (; power > 0; --power) result *= 10;
  return result;
}

constexpr int kPlaces = 9;
constexpr WideInt kBillion = ten_to(kPlaces);
constexpr WideInt kMaxBillionths = std::numeric_limits<std::int64_t>::max() * kBillion;

WideInt magnitude_of(WideInt number) { return number < 0 ? -number : number; }

struct Multiplier {
  std::int64_t tens = 0;
  int twos = 0;
};

// Kubernetes treats an exponent as a kind of suffix, so a quantity cannot have both.
std::optional<Multiplier> multiplier_of(const QuantityParts& parts) {
  if (parts.number.exponent.empty()) return Multiplier{parts.tens, parts.twos};
  const auto tens = parse_number<std::int64_t>(without_plus(parts.number.exponent));
  if (!tens || parts.has_suffix()) return std::nullopt;
  return Multiplier{.tens = *tens};
}

// Returns digits × 10^scale in billionths, rounded up, or nothing if that is too large.
std::optional<WideInt> billionths_of(WideInt digits, int scale) {
  const int power = scale + kPlaces;
  const WideInt unit = ten_to(power < 0 ? -power : power);
  if (power < 0) digits = (digits + unit - 1) / unit;
  const WideInt factor = power < 0 ? 1 : unit;
  if (digits > kMaxBillionths / factor) return std::nullopt;
  return digits * factor;
}

// Whether Kubernetes reads a number with so many digits around its point into an int64.
bool is_read_as_small(int before, int after, Multiplier multiplier) {
  if (multiplier.twos > 0) return after == 0 && before + multiplier.twos * 3 / 10 <= 14;
  return before + after <= 18 && multiplier.tens - after >= -kPlaces;
}

}  // namespace

Result<Quantity> Quantity::parse(std::string_view text) {
  const auto parts = split_quantity(text);
  const auto multiplier = parts ? multiplier_of(*parts) : std::nullopt;
  if (text.empty() || !multiplier) return bad_input("{} is not a quantity", in_quotes(text));

  const auto refuse = [text] { return unsupported("the quantity {}", in_quotes(text)); };
  const std::string_view whole = without_leading_zeros(parts->number.whole);
  const std::string_view fraction = parts->number.fraction;
  if (!parts->number.has_digits()) return refuse();
  if (whole.size() + fraction.size() > 19) return refuse();
  if (multiplier->tens < -18 || multiplier->tens > 18) return refuse();

  const int before = std::max(1, static_cast<int>(whole.size()));
  const int after = static_cast<int>(fraction.size());
  const int scale = static_cast<int>(multiplier->tens) - after;
  const WideInt number =
      *parse_number<std::uint64_t>(std::string("0").append(whole).append(fraction));
  const auto size = billionths_of(number << multiplier->twos, scale);
  if (!size) return refuse();
  const WideInt billionths = parts->number.negative ? -*size : *size;
  if (is_read_as_small(before, after, *multiplier)) {
    return Quantity(billionths, scale, Form::kSmall);
  }
  return Quantity(billionths, -kPlaces, billionths == 0 ? Form::kUnknown : Form::kBig);
}

Quantity Quantity::of_integer(std::int64_t number) { return {number * kBillion, 0, Form::kSmall}; }

Quantity Quantity::of_thousandths(std::int64_t thousandths) {
  // From 10^14 up, the form depends on the suffix that the driver chose.
  const Form form = thousandths < ten_to(17) ? Form::kSmall : Form::kUnknown;
  return {thousandths * ten_to(6), thousandths % 1000 == 0 ? 0 : -3, form};
}

int Quantity::compare(const Quantity& other) const {
  if (billionths_ == other.billionths_) return 0;
  return billionths_ < other.billionths_ ? -1 : 1;
}

Quantity Quantity::negated() const { return {-billionths_, scale_, form_}; }

Result<Quantity> Quantity::plus(const Quantity& other) const {
  Quantity sum(billionths_ + other.billionths_, std::min(scale_, other.scale_),
               std::max(form_, other.form_));
  if (magnitude_of(sum.billionths_) > kMaxBillionths) return unsupported("so large a quantity");
  sum.is_sum_ = true;
  if (sum.form_ != Form::kSmall) return sum;
  if (other.billionths_ == 0) {
    sum.scale_ = scale_;
  } else if (billionths_ == 0) {
    sum.scale_ = other.scale_;
  }
  const WideInt bound = magnitude_of(billionths_) + magnitude_of(other.billionths_);
  if (bound / ten_to(sum.scale_ + kPlaces) > kMaxBillionths / kBillion) sum.form_ = Form::kUnknown;
  return sum;
}

Result<std::optional<std::int64_t>> Quantity::as_integer() const {
  KERF_TRY(check_form_known());
  if (form_ == Form::kBig || scale_ < 0) return std::nullopt;
  return static_cast<std::int64_t>(billionths_ / kBillion);
}

Result<double> Quantity::as_double() const {
  KERF_TRY(check_form_known());
  // Each step rounds as in Kubernetes, so that the last digit agrees.
  const auto unit = static_cast<double>(ten_to(scale_ < 0 ? -scale_ : scale_));
  return static_cast<double>(digits()) * (scale_ < 0 ? 1 / unit : unit);
}

WideInt Quantity::digits() const { return billionths_ / ten_to(scale_ + kPlaces); }

Result<> Quantity::check_form_known() const {
  if (form_ == Form::kUnknown) return unsupported("turning this quantity into a number");
  return {};
}

}  // namespace kerf::cel
