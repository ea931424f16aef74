#include "scheduler/dra/cel/device_view.h"

#include <array>
#include <set>

#include "base/containers.h"
#include "base/overloaded.h"
#include "base/text.h"

namespace kerf::cel {
namespace {

using Level = DevicePart::Level;

constexpr std::array<std::string_view, 4> kDeviceFields{"allowMultipleAllocations", "attributes",
                                                        "capacity", "driver"};

struct QualifiedName {
  std::string_view domain;
  std::string_view name;
};

QualifiedName qualified(std::string_view published, std::string_view driver) {
  const std::size_t slash = published.find('/');
  if (slash == std::string_view::npos) return {driver, published};
  return {published.substr(0, slash), published.substr(slash + 1)};
}

Result<Value> published_value(const DeviceCapacity& capacity) {
  return Quantity::of_thousandths(capacity.amount);
}

Result<Value> published_value(const DeviceAttribute& attribute) {
  return std::visit(Overloaded{
                        [](const std::string& text) -> Result<Value> { return borrowed(text); },
                        [](const SemanticVersion& version) -> Result<Value> {
                          auto parsed = Version::parse(version.text);
                          if (!parsed) return failed("the device's {}", parsed.error().message);
                          return *std::move(parsed);
                        },
                        [](auto scalar) -> Result<Value> { return scalar; },
                    },
                    attribute);
}

// A device has at most 32 entries, so a scan is quicker than making the keys to look up.
template <typename Entries>
Result<std::optional<Value>> find_published(const Entries& entries, std::string_view driver,
                                            QualifiedName wanted) {
  std::optional<Value> found;
  for (const auto& [published, entry] : entries) {
    if (!published.ends_with(wanted.name)) continue;
    const auto [domain, name] = qualified(published, driver);
    if (name != wanted.name || domain != wanted.domain) continue;
    // If a name is published both with and without its domain, Kubernetes picks one at random.
    if (found) {
      return unsupported("a device with {} both with and without its domain", in_quotes(name));
    }
    found = KERF_TRY(published_value(entry));
  }
  return found;
}

template <typename Entries>
std::set<std::string_view> published_keys(const Entries& entries, std::string_view driver,
                                          const DevicePart& part) {
  std::set<std::string_view> keys;
  for (const auto& entry : entries) {
    const auto [domain, name] = qualified(entry.first, driver);
    if (part.level == Level::kDomains) {
      keys.insert(domain);
    } else if (domain == part.domain.view) {
      keys.insert(name);
    }
  }
  return keys;
}

}  // namespace

bool is_device_field(std::string_view name) { return contains(kDeviceFields, name); }

Result<std::optional<Value>> DeviceView::find(const DevicePart& part, const Value& key,
                                              Budget& budget) const {
  if (!key.is(Kind::kString)) return unsupported("{} as a key of a device", name_of(key.kind()));
  if (part.level == Level::kDevice) return field(key.text());
  if (part.level == Level::kDomains) {
    return Value(DevicePart{Level::kNames, part.of_capacity, key.as<Text>()});
  }
  KERF_TRY(budget.spend((device_.attributes.size() + device_.capacity.size()) / 16));
  const QualifiedName wanted{part.domain.view, key.text()};
  return part.of_capacity ? find_published(device_.capacity, driver_, wanted)
                          : find_published(device_.attributes, driver_, wanted);
}

Result<Value> DeviceView::build(const DevicePart& part, Budget& budget) const {
  KERF_TRY(budget.spend(1 + device_.attributes.size() + device_.capacity.size()));
  std::set<std::string_view> keys;
  if (part.level == Level::kDevice) {
    keys.insert(kDeviceFields.begin(), kDeviceFields.end());
  } else {
    keys = part.of_capacity ? published_keys(device_.capacity, driver_, part)
                            : published_keys(device_.attributes, driver_, part);
  }
  Map map{.of_domains = part.level == Level::kDomains};
  for (const std::string_view key : keys) {
    Value value = *KERF_TRY(find(part, borrowed(key), budget));
    if (value.is(Kind::kDevicePart)) value = KERF_TRY(build(value.as<DevicePart>(), budget));
    map.entries.emplace_back(borrowed(key), std::move(value));
  }
  return map;
}

std::optional<Value> DeviceView::field(std::string_view name) const {
  if (name == "attributes") return DevicePart{.level = Level::kDomains};
  if (name == "capacity") return DevicePart{.level = Level::kDomains, .of_capacity = true};
  if (name == "driver") return borrowed(driver_);
  if (name == "allowMultipleAllocations") return device_.shareable;
  return std::nullopt;
}

}  // namespace kerf::cel
