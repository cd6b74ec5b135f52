#pragma once

#include <string_view>

namespace driftless::cli {

/// Sends `state`, such as "READY=1", to the service manager that started this process, if one
/// asked for that. See sd_notify(3).
void notify_service_manager(std::string_view state);

}  // namespace driftless::cli
