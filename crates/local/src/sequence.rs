//! Tokens that the model has read, and their keys and values.

use std::sync::Arc;

use crate::shape::Shape;

/// The tokens in a page.
pub(crate) const PAGE: usize = 16;

/// A float's upper half, which is what these models were trained in.
pub(crate) type Bf16 = u16;

/// By layer, then head: its keys column by column, then its values token by token.
type Page = Arc<[Bf16]>;

/// A clone shares its pages, until it writes to one.
#[derive(Clone, Default)]
pub(crate) struct Sequence {
    pub tokens: Vec<u32>,
    pages: Vec<Page>,
}

#[derive(Clone, Copy)]
pub(crate) enum Part {
    Keys,
    Values,
}

impl Sequence {
    pub(crate) fn truncate(&mut self, length: usize) {
        self.tokens.truncate(length);
        self.pages.truncate(length.div_ceil(PAGE));
    }

    /// Adds tokens, whose keys and values are yet to be stored.
    pub(crate) fn extend(&mut self, shape: &Shape, tokens: &[u32]) {
        self.tokens.extend(tokens);
        let blank =
            || std::iter::repeat_n(0, start_of(shape, shape.layers, 0, Part::Keys)).collect();
        self.pages.resize_with(self.tokens.len().div_ceil(PAGE), blank);
    }

    /// Stores one layer's keys or values of the last tokens, a row for each.
    pub(crate) fn store(&mut self, shape: &Shape, layer: usize, part: Part, rows: &[f32]) {
        let rows = rows.chunks_exact(shape.kv_width());
        for (position, row) in (self.tokens.len() - rows.len()..).zip(rows) {
            let page = Arc::make_mut(&mut self.pages[position / PAGE]);
            for (head, values) in row.chunks_exact(shape.head_width).enumerate() {
                let (first, stride) = match part {
                    Part::Keys => (position % PAGE, PAGE),
                    Part::Values => (position % PAGE * shape.head_width, 1),
                };
                let slots = page[start_of(shape, layer, head, part) + first..].iter_mut();
                for (slot, value) in slots.step_by(stride).zip(values) {
                    *slot = (value.to_bits().wrapping_add(0x8000) >> 16) as Bf16;
                }
            }
        }
    }

    /// One head's keys or values, a page at a time.
    #[inline(always)]
    pub(crate) fn read(
        &self,
        shape: &Shape,
        layer: usize,
        head: usize,
        part: Part,
    ) -> impl Iterator<Item = &[Bf16]> {
        let start = start_of(shape, layer, head, part);
        let length = PAGE * shape.head_width;
        self.pages.iter().map(move |page| &page[start..start + length])
    }

    /// The address and the bytes of each page.
    pub(crate) fn footprint(&self) -> impl Iterator<Item = (usize, usize)> {
        self.pages.iter().map(|page| (page.as_ptr().addr(), size_of_val(&**page)))
    }
}

fn start_of(shape: &Shape, layer: usize, head: usize, part: Part) -> usize {
    ((layer * shape.kv_heads + head) * 2 + part as usize) * PAGE * shape.head_width
}
