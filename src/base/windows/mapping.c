/* Mappings and copies on Windows. */
#include "base/mapping.h"

#include <errno.h>

#include "base/windows/native.h"

#include <winioctl.h>

void *bt_file_map(int file, size_t bytes) {
    HANDLE section = CreateFileMappingW(bt_handle_of(file), NULL, PAGE_READONLY, 0, 0, NULL);
    if (!bt_succeeded(section != NULL)) {
        return NULL;
    }
    void *mapping = MapViewOfFile(section, FILE_MAP_READ, 0, 0, bytes);
    bt_succeeded(mapping != NULL);
    CloseHandle(section);
    return mapping;
}

void bt_file_unmap(void *mapping, size_t bytes) {
    (void)bytes;
    UnmapViewOfFile(mapping);
}

bool bt_file_is_read_only(int file) {
    DWORD volume = 0;
    GetVolumeInformationByHandleW(bt_handle_of(file), NULL, 0, NULL, NULL, &volume, NULL, 0);
    return (bt_file_inspect(file).permissions & FILE_ATTRIBUTE_READONLY) != 0 ||
           (volume & FILE_READ_ONLY_VOLUME) != 0;
}

/* NTFS cannot. */
bool bt_file_clone(int original, int copy) {
    (void)original;
    (void)copy;
    errno = ENOTSUP;
    return false;
}

bool bt_folder_has_room(const char *folder, int original, double share) {
    ULARGE_INTEGER room;
    if (!bt_succeeded(GetDiskFreeSpaceExW(bt_widen_path(folder).text, &room, NULL, NULL))) {
        return false;
    }
    bool fits = (double)bt_file_inspect(original).bytes <= share * (double)room.QuadPart;
    errno = ENOSPC;
    return fits;
}

bool bt_file_resize(int file, int64_t bytes) {
    DWORD unused = 0;
    DeviceIoControl(bt_handle_of(file), FSCTL_SET_SPARSE, NULL, 0, NULL, 0, &unused, NULL);
    FILE_END_OF_FILE_INFO end = {.EndOfFile.QuadPart = bytes};
    return bt_succeeded(
        SetFileInformationByHandle(bt_handle_of(file), FileEndOfFileInfo, &end, sizeof end));
}

int64_t bt_file_skip_hole(int file, int64_t offset) {
    FILE_ALLOCATED_RANGE_BUFFER rest = {.FileOffset.QuadPart = offset,
                                        .Length.QuadPart = INT64_MAX - offset};
    FILE_ALLOCATED_RANGE_BUFFER first = rest;
    DWORD filled = 0;
    if (!DeviceIoControl(bt_handle_of(file), FSCTL_QUERY_ALLOCATED_RANGES, &rest, sizeof rest,
                         &first, sizeof first, &filled, NULL) &&
        GetLastError() != ERROR_MORE_DATA) {
        return offset;
    }
    return filled == 0 ? -1 : max(offset, first.FileOffset.QuadPart);
}
