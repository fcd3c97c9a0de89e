// SPDX-License-Identifier: GPL-2.0-only
#include <linux/mm.h>
#include <linux/vmalloc.h>

#include "mem/space.h"
#include "shared.h"

/* vmalloc_user() would charge nobody. */
void *tgw_shared_alloc(size_t size)
{
	return __vmalloc(size, TGW_GFP | __GFP_ZERO);
}

int tgw_shared_map(struct vm_area_struct *vma, void *memory, size_t size)
{
	size_t offset;
	int err = 0;

	if (vma->vm_end - vma->vm_start != size || !(vma->vm_flags & VM_SHARED))
		return -EINVAL;
	vm_flags_set(vma, VM_DONTCOPY | VM_DONTEXPAND);
	for (offset = 0; offset < size && !err; offset += PAGE_SIZE)
		err = vm_insert_page(vma, vma->vm_start + offset,
				     vmalloc_to_page(memory + offset));
	return err;
}
