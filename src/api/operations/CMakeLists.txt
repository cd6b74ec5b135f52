pkg_check_modules(qrencode REQUIRED IMPORTED_TARGET libqrencode)

driftless_module(operations
  USES driftless_json driftless_folder driftless_config LINKS PkgConfig::qrencode)
target_compile_definitions(driftless_operations PUBLIC DRIFTLESS_VERSION="${PROJECT_VERSION}")
