/* Shares a directory and prints a ticket for it. Each line of input then names a file that a peer
 * has replaced or deleted, and that is to come back from the trash. */
#include <cjson/cJSON.h>
#include <driftless/driftless.h>
#include <stdio.h>
#include <string.h>

/* Runs an operation on the space "shared", with one more field. Returns whether it worked. */
static bool call(driftless_node* node, const char* operation, const char* space_field,
                 const char* field, const char* value) {
  cJSON* request = cJSON_CreateObject();
  cJSON_AddStringToObject(request, space_field, "shared");
  cJSON_AddStringToObject(request, field, value);
  char* text = cJSON_PrintUnformatted(request);
  const bool worked = driftless_call(node, operation, text, NULL) == DRIFTLESS_OK;
  cJSON_free(text);
  cJSON_Delete(request);
  return worked;
}

int main(int argc, char** argv) {
  if (argc != 4) {
    (void)fputs("Usage: share_c NODE_DIRECTORY HOST:PORT ABSOLUTE_FOLDER\n", stderr);
    return 2;
  }
  const driftless_options options = {.struct_size = sizeof options, .listen = argv[2]};
  driftless_node* node = NULL;
  char* ticket = NULL;
  if (driftless_open(argv[1], &options, &node) != DRIFTLESS_OK ||
      !call(node, "shareFolder", "name", "path", argv[3]) ||
      driftless_invite(node, "shared", true, NULL, &ticket) != DRIFTLESS_OK) {
    (void)fprintf(stderr, "%s\n", driftless_last_error());
    driftless_close(node);
    return 1;
  }
  (void)setvbuf(stdout, NULL, _IOLBF, 0);
  (void)puts(ticket);
  driftless_free(ticket);

  for (char key[4098]; fgets(key, sizeof key, stdin) != NULL;) {
    key[strcspn(key, "\n")] = '\0';
    if (driftless_call(node, "wait", "{\"space\": \"shared\", \"folder\": true}", NULL) ==
            DRIFTLESS_OK &&
        call(node, "restoreTrash", "space", "prefix", key)) {
      (void)puts("Restored.");
    } else {
      (void)fprintf(stderr, "%s\n", driftless_last_error());
    }
  }
  driftless_close(node);
  return 0;
}
