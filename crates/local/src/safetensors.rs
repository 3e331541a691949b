//! Reads a model's files in Hugging Face's formats.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use candle_core::{DType, Device, Tensor};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use crate::LoadError;

/// The format's own limit.
const MAX_HEADER_BYTES: u64 = 100_000_000;

pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, LoadError> {
    let bytes = fs::read(path).map_err(|error| LoadError::damaged(path, error))?;
    serde_json::from_slice(&bytes).map_err(|error| LoadError::damaged(path, error))
}

/// A tensor in a safetensors file. candle's own readers hold or map the whole file at once.
#[derive(Deserialize)]
pub(crate) struct Stored {
    dtype: String,
    pub shape: Vec<usize>,
    data_offsets: [u64; 2],
    #[serde(skip)]
    pub name: String,
    #[serde(skip)]
    pub file: PathBuf,
}

impl Stored {
    pub(crate) fn all_in(path: &Path) -> Result<Vec<Self>, LoadError> {
        let read_header = || -> std::io::Result<(u64, u64, BTreeMap<String, Json>)> {
            let mut file = File::open(path)?;
            let mut length = [0; 8];
            file.read_exact(&mut length)?;
            let length = u64::from_le_bytes(length).min(MAX_HEADER_BYTES);
            let size = file.metadata()?.len();
            Ok((
                8 + length,
                size,
                serde_json::from_reader(std::io::BufReader::new(file.take(length)))?,
            ))
        };
        let (data, size, header) =
            read_header().map_err(|error| LoadError::damaged(path, error))?;
        let entries = header
            .into_iter()
            .filter(|(name, _)| name != "__metadata__" && !name.ends_with("inv_freq"));
        let read = |(name, entry): (String, Json)| {
            let stored: Self =
                serde_json::from_value(entry).map_err(|error| LoadError::damaged(path, error))?;
            let data_offsets @ [start, end] =
                stored.data_offsets.map(|offset| offset.saturating_add(data));
            if start > end || end > size {
                return Err(LoadError::damaged(path, "it is cut short"));
            }
            Ok(Self { name, file: path.into(), data_offsets, ..stored })
        };
        entries.map(read).collect()
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.data_offsets[1] - self.data_offsets[0]
    }

    pub(crate) fn read(&self) -> candle_core::Result<Tensor> {
        let dtype: DType = self.dtype.to_lowercase().parse().map_err(candle_core::Error::msg)?;
        let mut file = File::open(&self.file)?;
        let mut bytes = vec![0; self.bytes() as usize];
        file.seek(SeekFrom::Start(self.data_offsets[0]))?;
        file.read_exact(&mut bytes)?;
        let length = bytes.len() / dtype.size_in_bytes();
        Tensor::from_raw_buffer(&bytes, dtype, &[length], &Device::Cpu)?.reshape(&*self.shape)
    }
}
