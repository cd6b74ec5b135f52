#include "api/operations/access.h"
#include "base/fail.h"
#include "cli/command.h"
#include "cli/commands/content.h"
#include "cli/invocation.h"
#include "cli/output/text.h"

namespace driftless::cli {
namespace {

void report(Invocation& call, std::string_view what, const AuthorInfo& author) {
  call.print(fields_of(author),
             fmt::format("{} {} ({}).", what, in_quotes(author.name), short_id(author.id)));
}

AuthorInfo named_author(Invocation& call) { return call.run(api::FindAuthor{call.text("AUTHOR")}); }

void create_author(Invocation& call) {
  report(call, "Created the author", call.run(api::CreateAuthor{call.text("NAME")}));
}

void list_authors(Invocation& call) {
  std::vector<Row> rows;
  for (const AuthorInfo& author : call.run(api::ListAuthors())) {
    rows.push_back(
        {fields_of(author),
         {short_id(author.id), printable(author.name), author.is_default ? "default" : ""}});
  }
  call.print({"AUTHOR", "NAME"}, rows);
}

void export_author(Invocation& call) {
  const AuthorInfo author = named_author(call);
  const std::string secret = call.run(api::ExportAuthor{{author.id.hex()}});
  if (!call.has("--output") || call.text("--output") == "-") {
    call.print(fields_of(author).add("secret", secret), secret);
    return;
  }
  OutputFile file(call.text("--output"), OutputFile::Readers::owner);
  file.write(secret + "\n");
  file.commit();
  report(call, "Exported the author", author);
}

void import_author(Invocation& call) {
  const std::string secret = named_input(call).secret();
  report(call, "Imported the author", call.run(api::ImportAuthor{secret}));
}

void make_default(Invocation& call) {
  AuthorInfo author = named_author(call);
  call.run(api::SetDefaultAuthor{{author.id.hex()}});
  author.is_default = true;
  report(call, "The default author is now", author);
}

void remove_author(Invocation& call) {
  const AuthorInfo author = named_author(call);
  call.run(api::RemoveAuthor{{author.id.hex()}});
  report(call, "Forgot the secret key of", author);
}

constexpr Parameter author_argument = argument("AUTHOR", "A name, an id or an id prefix");

}  // namespace

CommandGroup author_commands() {
  return {
      "Authors",
      {
          {"author create", "Make an author", {argument("NAME", "What to call it")}, create_author},
          {"author ls", "List this node's authors", {}, list_authors},
          {"author export",
           "Print an author's secret key, to use it on another node",
           {author_argument, output_option},
           export_author},
          {"author import", "Take in an exported author", {file_argument}, import_author},
          {"author default", "Write as this author from now on", {author_argument}, make_default},
          {"author rm",
           "Forget an author's secret key; its entries stay",
           {author_argument},
           remove_author},
      }};
}

}  // namespace driftless::cli
