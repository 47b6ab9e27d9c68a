// Stands for cl.exe, link.exe and ccache.exe. NAME.exe.txt beside it has three lines: a banner, the words to put
// before the arguments, and those to put after them. The whole is then run as a command.
#include <stdio.h>
#include <string.h>
#include <windows.h>

static char command[32768];

static const char *arguments(void) {
  const char *line = GetCommandLineA();
  line = *line == '"' ? strchr(line + 1, '"') + 1 : line + strcspn(line, " ");
  return line + strspn(line, " ");
}

int main(void) {
  char path[MAX_PATH + 4], lines[3][2048] = {{0}};
  GetModuleFileNameA(NULL, path, MAX_PATH);
  FILE *settings = fopen(strcat(path, ".txt"), "r");
  for (int i = 0; settings && i < 3 && fgets(lines[i], sizeof lines[i], settings); i++)
    lines[i][strcspn(lines[i], "\r\n")] = 0;
  if (*lines[0] && !strstr(arguments(), "nologo")) {
    fprintf(stderr, "%s\n\n", lines[0]);
    fflush(stderr);
    if (!*arguments()) return 0;
  }
  snprintf(command, sizeof command, "%s%s%s %s", lines[1], *lines[1] ? " " : "", arguments(), lines[2]);

  // nvcc names the linker's output in cl's way, which lld-link does not know.
  char *output = strstr(lines[1], "lld-link") ? strstr(command, " -Fe") : NULL;
  if (output) {
    memmove(output + strlen(" -out:"), output + strlen(" -Fe"), strlen(output) - 3);
    memcpy(output, " -out:", strlen(" -out:"));
  }

  STARTUPINFOA startup = {.cb = sizeof startup, .dwFlags = STARTF_USESTDHANDLES};
  startup.hStdInput = GetStdHandle(STD_INPUT_HANDLE);
  startup.hStdOutput = GetStdHandle(STD_OUTPUT_HANDLE);
  startup.hStdError = GetStdHandle(STD_ERROR_HANDLE);
  PROCESS_INFORMATION child;
  DWORD status = 127;
  if (CreateProcessA(NULL, command, NULL, NULL, TRUE, 0, NULL, NULL, &startup, &child)) {
    WaitForSingleObject(child.hProcess, INFINITE);
    GetExitCodeProcess(child.hProcess, &status);
  } else {
    fprintf(stderr, "error %lu on starting %s\n", GetLastError(), command);
  }
  return (int)status;
}
