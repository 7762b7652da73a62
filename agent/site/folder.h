/* A site as a folder on disk. Errors name paths in the site, and not the site: wrap them. */
#pragma once

#include "site/listing.h"

/* Reads every file. A link is not followed, and a special file is an error. */
int site_folder_list(Run *run, const char *folder, SiteListing *ret_listing);

/* Opens one of its files for reading. The caller closes *ret_fd. */
int site_folder_open_file(Run *run, int folder_fd, const SiteEntry *entry, int *ret_fd);

/* Fails, naming what differs, unless a folder that was unpacked still holds what the listing says. While its
 * sizes and times are as they were unpacked, no file is read. */
int site_folder_check(Run *run, const char *folder, const SiteListing *listing);

/* Removes a file, or a folder with all in it. It follows no link. A missing one is no error. */
int site_folder_remove(Run *run, const char *path);
