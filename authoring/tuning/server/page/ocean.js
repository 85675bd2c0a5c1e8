// Shallow, sunlit water: the surface, a sandy bed, shafts of light and drifting specks.
import * as THREE from "three";

const WATER = /* glsl */ `
  uniform float time;
  uniform float murk;
  const vec3 SUN = vec3(0.26, 0.91, -0.32);

  vec3 water(vec3 ray) {
    vec3 color = mix(vec3(0.002, 0.05, 0.13), vec3(0.006, 0.17, 0.34), smoothstep(-0.7, 0.05, ray.y));
    color = mix(color, vec3(0.05, 0.44, 0.62), smoothstep(-0.05, 0.85, ray.y));
    return color + vec3(0.3, 0.4, 0.35) * pow(max(dot(ray, SUN), 0.0), 8.0);
  }

  float ripples(vec2 p) {
    p += 0.55 * sin(p.yx * vec2(0.9, 1.1) + time * vec2(0.8, 0.6));
    p += 0.25 * sin(p.yx * vec2(2.1, 1.7) - time * vec2(0.7, 1.0));
    return (sin(p.x * 1.9) + sin(p.y * 2.2 + 1.0) + sin((p.x - p.y) * 1.3 + time * 0.9)) / 3.0;
  }

  float caustics(vec2 p) {
    return exp(-9.0 * abs(ripples(p)));
  }
`;

const DOME = /* glsl */ `
  ${WATER}
  varying vec3 place;

  void main() {
    vec3 ray = normalize(place - cameraPosition);
    float far = abs(((ray.y > 0.0 ? 9.0 : -9.5) - cameraPosition.y) / ray.y);
    vec2 spot = cameraPosition.xz + ray.xz * min(far, 200.0);
    vec3 color = water(ray);
    if (ray.y > 0.0) {
      float wave = 0.65 * ripples(spot * 0.55) + 0.35 * ripples(spot.yx * 1.3 + 4.0);
      float sky = smoothstep(0.5, 0.85, ray.y + 0.25 * wave);
      vec3 surface = color * (1.0 + 0.7 * wave) + vec3(0.35, 0.5, 0.5) * (sky + 0.8 * smoothstep(0.25, 0.7, wave));
      color = mix(color, surface, exp(-0.05 * far));
    } else {
      float dunes = 0.5 + 0.5 * sin(spot.x * 0.5 + 1.7 * sin(spot.y * 0.31));
      vec3 sand = vec3(0.04, 0.25, 0.3) * (0.8 + 0.25 * dunes + 0.6 * caustics(spot * 1.2));
      color = mix(color, sand, exp(-0.07 * far));
    }
    float around = atan(dot(ray, vec3(0.0, 0.332, 0.943)), dot(ray, vec3(0.965, -0.245, 0.086)));
    float shafts = sin(around * 23.0 + time * 0.3) + sin(around * 37.0 - time * 0.4) + sin(around * 11.0 + time * 0.2);
    float height = dot(ray, SUN);
    color += vec3(0.02, 0.05, 0.05) * smoothstep(-0.3, 2.6, shafts) * smoothstep(-0.15, 0.7, height) * smoothstep(1.0, 0.85, height);
    gl_FragColor = vec4(color, 1.0);
    #include <colorspace_fragment>
    #include <dithering_fragment>
  }
`;

export class Ocean extends THREE.Group {
  uniforms = { time: { value: 0 }, murk: { value: 0 } };

  constructor() {
    super();
    const sun = new THREE.DirectionalLight(0xf4fbff, 3.4);
    sun.position.set(0.26, 0.91, -0.1);
    this.add(this.#dome(), this.#specks(), sun, new THREE.HemisphereLight(0xb5e2ff, 0x9ccfe0, 3.0));
  }

  /** A skin that the light plays on, and that fades into the water with distance. */
  skin() {
    const material = new THREE.MeshStandardMaterial({ vertexColors: true, roughness: 0.36 });
    material.onBeforeCompile = (shader) => {
      Object.assign(shader.uniforms, this.uniforms);
      shader.fragmentShader = WATER + shader.fragmentShader.replace("#include <opaque_fragment>", /* glsl */ `
        vec3 offset = (vec4(-vViewPosition, 0.0) * viewMatrix).xyz;
        vec3 ray = normalize(offset), facing = (vec4(normal, 0.0) * viewMatrix).xyz;
        float lit = smoothstep(0.0, 0.8, dot(facing, SUN)) * caustics((cameraPosition + offset).xz * 2.4);
        outgoingLight += lit * (0.9 * diffuseColor.rgb + vec3(0.07, 0.11, 0.11));
        outgoingLight += 0.55 * water(reflect(ray, facing)) * pow(1.0 - abs(dot(ray, facing)), 3.0);
        vec3 clear = exp(-length(offset) * vec3(0.06, 0.033, 0.028)) * (1.0 - murk);
        gl_FragColor = vec4(mix(water(ray), outgoingLight, clear), 1.0);
      `);
    };
    return material;
  }

  #dome() {
    const material = new THREE.ShaderMaterial({
      uniforms: this.uniforms,
      side: THREE.BackSide,
      dithering: true,
      vertexShader: /* glsl */ `
        varying vec3 place;
        void main() {
          place = position;
          gl_Position = projectionMatrix * modelViewMatrix * vec4(position, 1.0);
        }`,
      fragmentShader: `#include <common>\n#include <dithering_pars_fragment>\n${DOME}`,
    });
    const dome = new THREE.Mesh(new THREE.BoxGeometry(300, 300, 300), material);
    dome.renderOrder = 1;
    return dome;
  }

  #specks() {
    const places = Float32Array.from({ length: 3 * 900 }, () => (Math.random() - 0.5) * 18);
    const geometry = new THREE.BufferGeometry().setAttribute("position", new THREE.BufferAttribute(places, 3));
    const material = new THREE.ShaderMaterial({
      uniforms: this.uniforms,
      transparent: true,
      depthWrite: false,
      vertexShader: /* glsl */ `
        uniform float time;
        varying float strength;
        void main() {
          vec4 seen = modelViewMatrix * vec4(position + 0.3 * sin(position.yzx + time * 0.15), 1.0);
          strength = 0.5 * smoothstep(10.0, 2.0, length(seen.xyz));
          gl_PointSize = clamp(16.0 / length(seen.xyz), 2.0, 9.0);
          gl_Position = projectionMatrix * seen;
        }`,
      fragmentShader: /* glsl */ `
        varying float strength;
        void main() {
          gl_FragColor = vec4(0.8, 0.95, 1.0, strength * smoothstep(0.5, 0.1, length(gl_PointCoord - 0.5)));
        }`,
    });
    return new THREE.Points(geometry, material);
  }
}
