#include "k8s/dialects/dialects.h"

#include <algorithm>

#include "k8s/dialects/dialect_table.h"

namespace kerf {

std::vector<ContainerGpuRequest> take_dialect_requests(ResourceAmounts& amounts) {
  std::vector<ContainerGpuRequest> requests;
  for (const Dialect* dialect : kDialects) {
    if (dialect->take_request == nullptr) continue;
    if (auto request = dialect->take_request(amounts)) requests.push_back(std::move(*request));
  }
  for (const Dialect* dialect : kDialects) {
    if (!dialect->ignored_resource.empty()) amounts.erase(dialect->ignored_resource);
  }
  return requests;
}

std::optional<AnnotatedRequest> decode_annotated_request(const Json& pod) {
  std::optional<AnnotatedRequest> first;
  for (const Dialect* dialect : kDialects) {
    if (dialect->decode_annotated_request == nullptr) continue;
    auto found = dialect->decode_annotated_request(pod);
    if (!first) {
      first = std::move(found);
    } else if (found) {
      found->where.reject("cannot be combined with " + first->request.dialect + '.');
    }
  }
  return first;
}

bool has_annotated_request(const Json& pod) {
  return std::ranges::any_of(kDialects, [&pod](const Dialect* dialect) {
    return dialect->has_annotated_request != nullptr && dialect->has_annotated_request(pod);
  });
}

bool is_uncounted_dialect_resource(std::string_view name) {
  return std::ranges::any_of(kDialects, [name](const Dialect* dialect) {
    return dialect->is_uncounted_resource != nullptr && dialect->is_uncounted_resource(name);
  });
}

void add_dialect_filters(const Json& annotations, std::vector<std::string>& models,
                         GpuExtras& extras) {
  for (const Dialect* dialect : kDialects) {
    if (dialect->add_filters != nullptr) dialect->add_filters(annotations, models, extras);
  }
}

bool is_dialect_scheduler(std::string_view name) {
  return std::ranges::count(kDialects, name, &Dialect::scheduler_name) > 0;
}

}  // namespace kerf
