# Writes OUTPUT, which defines `assets()` from the text files in FILES.
set(rows "")
foreach(path IN LISTS FILES)
  cmake_path(GET path FILENAME name)
  file(READ ${path} content)
  string(APPEND rows "    {\"${name}\", R\"embedded(${content})embedded\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"api/http/assets.h\"
namespace driftless::http {
std::span<const Asset> assets() {
  static constexpr Asset all[] = {
${rows}  };
  return all;
}
}
")
