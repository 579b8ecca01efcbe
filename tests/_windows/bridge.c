// Stands in under Wine for the Linux program of the same name, such as sdcc or git.
//
// Wine can start such a program, but not give it a Windows pipe. So bridge.sh runs it with its outputs in files.
#include <fcntl.h>
#include <io.h>
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

static char *utf8(const wchar_t *text) {
    int size = WideCharToMultiByte(CP_UTF8, 0, text, -1, NULL, 0, NULL, NULL);
    char *bytes = malloc(size);
    WideCharToMultiByte(CP_UTF8, 0, text, -1, bytes, size, NULL, NULL);
    return bytes;
}

static void *wine_function(const char *library, const char *name) {
    return (void *)GetProcAddress(GetModuleHandleA(library), name);
}

static void pass_on(const wchar_t *path, FILE *stream) {
    FILE *file = _wfopen(path, L"rb");
    char block[4096];
    _setmode(_fileno(stream), _O_BINARY);
    for (size_t length; (length = fread(block, 1, sizeof block, file));) fwrite(block, 1, length, stream);
    fclose(file);
    DeleteFileW(path);
}

int wmain(int count, wchar_t **arguments, wchar_t **environment) {
    char *(*unix_path)(const wchar_t *) = wine_function("kernel32", "wine_get_unix_file_name");
    int (*spawn)(char **, int) = wine_function("ntdll", "__wine_unix_spawnvp");
    wchar_t folder[MAX_PATH], out[MAX_PATH], err[MAX_PATH], program[MAX_PATH];
    GetTempPathW(MAX_PATH, folder);
    GetTempFileNameW(folder, L"out", 0, out);
    GetTempFileNameW(folder, L"err", 0, err);
    GetModuleFileNameW(NULL, program, MAX_PATH);

    int variables = 0;
    while (environment[variables]) variables++;
    char **words = calloc(variables + count + 8, sizeof *words), **next = words;
    *next++ = "env";
    for (; *environment; environment++)
        if (wcsncmp(*environment, L"BLESSIM", 7) == 0) *next++ = utf8(*environment);
    *next++ = "sh";
    *next++ = getenv("BRIDGE_SCRIPT");
    *next++ = unix_path(L".");
    *next++ = unix_path(out);
    *next++ = unix_path(err);
    *next++ = unix_path(program);
    for (int n = 1; n < count; n++) *next++ = utf8(arguments[n]);

    int status = spawn(words, TRUE);
    pass_on(out, stdout);
    pass_on(err, stderr);
    return status;
}
