find_package(nlohmann_json REQUIRED)
pkg_check_modules(sodium REQUIRED IMPORTED_TARGET libsodium)

driftless_module(json USES driftless_base nlohmann_json::nlohmann_json LINKS PkgConfig::sodium)
