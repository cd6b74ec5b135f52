pkg_check_modules(rocksdb REQUIRED IMPORTED_TARGET GLOBAL rocksdb)

driftless_module(store USES driftless_blobs driftless_model LINKS driftless_platform PkgConfig::rocksdb)
