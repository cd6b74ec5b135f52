find_package(nlohmann_json REQUIRED)

driftless_module(model USES driftless_base LINKS PkgConfig::utf8proc nlohmann_json::nlohmann_json)
