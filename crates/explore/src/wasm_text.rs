//! Function bodies in the text format, with the offset of each line.

use std::io;
use std::ops::Range;

use anyhow::Result;
use laneway_wasm::ModuleInfo;

#[derive(Clone, Default)]
pub struct Text {
    pub lines: Vec<String>,
    /// Where each line's operator starts in the body.
    offsets: Vec<u32>,
}

impl Text {
    pub fn line_at(&self, offset: u32) -> Option<usize> {
        self.offsets.partition_point(|&start| start <= offset).checked_sub(1)
    }
}

/// Keeps the lines that lie in the wanted bodies.
struct Sieve {
    /// Sorted, each with its position in `texts`.
    wanted: Vec<(Range<usize>, usize)>,
    texts: Vec<Text>,
    current: Option<usize>,
}

impl wasmprinter::Print for Sieve {
    fn write_str(&mut self, text: &str) -> io::Result<()> {
        if let Some(line) = self.current.and_then(|position| self.texts[position].lines.last_mut()) {
            line.push_str(text);
        }
        Ok(())
    }

    fn newline(&mut self) -> io::Result<()> {
        Ok(())
    }

    fn start_line(&mut self, offset: Option<u64>) {
        self.current = offset.and_then(|offset| {
            let offset = offset as usize;
            let (body, position) = self.wanted.get(self.wanted.partition_point(|wanted| wanted.0.end <= offset))?;
            let text = &mut self.texts[*position];
            text.offsets.push(offset.checked_sub(body.start)? as u32);
            text.lines.push(String::new());
            Some(*position)
        });
    }
}

pub fn of_bodies(wasm: &[u8], info: &ModuleInfo, bodies: &[usize]) -> Result<Vec<Text>> {
    let mut wanted: Vec<_> = bodies.iter().map(|&body| info.bodies[body].clone()).zip(0..).collect();
    wanted.sort_by_key(|wanted| wanted.0.start);
    let mut sieve = Sieve { wanted, texts: vec![Text::default(); bodies.len()], current: None };
    wasmprinter::Config::new().indent_text(" ").print(wasm, &mut sieve)?;
    Ok(sieve.texts)
}
