//! Large arrays straight from the system.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use bytes::Bytes;
use memmap2::{Mmap, MmapMut};

use crate::{Error, Result};

/// A zeroed array. Unlike a `Vec`, it sits on huge pages, which take far fewer faults and
/// address translations, and the system has it back as soon as it is dropped.
pub(crate) struct Buffer<T> {
    pages: MmapMut,
    item: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    pub fn zeroed(len: usize) -> Result<Self> {
        let bytes = len.saturating_mul(size_of::<T>());
        let pages = MmapMut::map_anon(bytes).map_err(|cause| Error::Memory { bytes, cause })?;
        // Advice only: a system that refuses it is merely slower.
        #[cfg(target_os = "linux")]
        let _ = pages.advise(memmap2::Advice::HugePage);
        Ok(Self { pages, item: PhantomData })
    }

    pub fn into_bytes(self) -> Bytes {
        Bytes::from_owner(self.pages)
    }
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.pages)
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.pages)
    }
}

/// Asks for a mapped file to be read into huge pages.
pub(crate) fn prefer_huge_pages(_file: &Mmap) {
    #[cfg(target_os = "linux")]
    let _ = _file.advise(memmap2::Advice::HugePage);
}

/// Starts to bring `items[index]` into the cache. The index may be out of range.
#[inline(always)]
pub(crate) fn prefetch<T>(items: &[T], index: usize) {
    let _address = items.as_ptr().wrapping_add(index);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has this instruction, and it faults on no address.
    unsafe {
        std::arch::x86_64::_mm_prefetch(_address.cast(), std::arch::x86_64::_MM_HINT_T0);
    }
}
