import { useEffect, useRef, type ReactNode } from 'react';
import type { PicketRecord } from '../../electron/protocol/events/record.ts';
import { escapeControlCharacters } from '../../electron/common/text.ts';
import './families.css';

const IMAGE_SIZE_PX = 105;

/** Uses a canvas, because the Content Security Policy forbids `data:` images. */
function ByteImage({ png, caption }: { png: string; caption: string }): ReactNode {
  const canvasRef = useRef<HTMLCanvasElement>(null);
  useEffect(() => {
    const context = canvasRef.current!.getContext('2d')!;
    const drawImage = async (): Promise<void> => {
      const file = new Blob([Uint8Array.from(atob(png), (character) => character.charCodeAt(0))]);
      context.drawImage(await createImageBitmap(file), 0, 0, IMAGE_SIZE_PX, IMAGE_SIZE_PX);
    };
    // `png` can be invalid in an imported record.
    drawImage().catch(() => context.clearRect(0, 0, IMAGE_SIZE_PX, IMAGE_SIZE_PX));
  }, [png]);
  return (
    <figure>
      <canvas
        ref={canvasRef}
        width={IMAGE_SIZE_PX}
        height={IMAGE_SIZE_PX}
        role="img"
        aria-label={`${caption}, with its bytes as shades of grey`}
      />
      <figcaption>{caption}</figcaption>
    </figure>
  );
}

/** Renders nothing unless the record's file resembles an enrolled family. */
export function FamilyMatch({ record }: { record: PicketRecord }): ReactNode {
  const family = record.picket?.family;
  if (!family) return null;
  return (
    <section className="family-match" aria-label="Family">
      <p>
        Resembles <strong>{escapeControlCharacters(family.name)}</strong>, with a likeness of{' '}
        {Math.round(100 * family.likeness)}%
      </p>
      <div>
        <ByteImage png={family.image} caption="This file" />
        <ByteImage png={family.sample_image} caption="The taught sample" />
      </div>
    </section>
  );
}
