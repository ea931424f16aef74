#pragma once

#include <string_view>

#include "k8s/json/json.h"
#include "model/maintenance_window.h"

namespace kerf {

inline constexpr std::string_view kMaintenanceWindowsPath =
    "/apis/kerf.dev/v1alpha1/maintenancewindows";

// A window without a start time starts when it is created.
MaintenanceWindow decode_maintenance_window(const Json& object);

}  // namespace kerf
